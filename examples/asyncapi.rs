//! Prints `docs/asyncapi.json`.

fn main() {
    println!("{:#}", tickshard::relay::asyncapi::document());
}
