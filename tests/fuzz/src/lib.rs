//! One function for each fuzz target. Each takes any bytes, and panics if tickshard does or breaks a promise.

mod net;
mod relay;
mod room;
mod script;
mod store;

pub use net::{frames, http};
pub use relay::{relay_messages, relay_record};
pub use room::{room_messages, room_record};
pub use store::{backup, store_record};

/// `seeds/` holds what fuzzing starts from, and the inputs with which it has found a fault.
#[test]
fn every_seed_passes() {
    macro_rules! run {
        ($($target:ident)*) => {$(
            for seed in std::fs::read_dir(concat!("seeds/", stringify!($target))).unwrap() {
                let path = seed.unwrap().path();
                println!("{}", path.display());
                $target(&std::fs::read(path).unwrap());
            }
        )*};
    }
    run!(frames http room_messages room_record relay_messages relay_record store_record backup);
}
