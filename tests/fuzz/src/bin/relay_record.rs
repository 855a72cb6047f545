#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| tickshard_fuzz::relay_record(input));
