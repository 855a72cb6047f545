//! Prints `docs/asyncapi.json`.

fn main() {
    println!("{:#}", tickshard::internals::relay::asyncapi());
}
