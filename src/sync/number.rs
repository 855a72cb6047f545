//! The number rule: a client sees every number as a finite double.

/// The largest integer that a double tells from its neighbours.
pub(super) const MAX_SAFE_INTEGER: u64 = (1 << 53) - 1;

/// Ten to the power of the index.
pub(super) const SCALES: [f64; 4] = [1.0, 10.0, 100.0, 1000.0];

/// `None` stands for `null`. Adding 0 turns -0 into 0.
pub(super) fn normalise(x: f64) -> Option<f64> {
    x.is_finite().then_some(x + 0.0)
}

/// The double that prints as `x` does: 0.1 rather than 0.10000000149011612.
pub(super) fn widen(x: f32) -> f64 {
    // Below this bound `f32`s are less than a hundredth apart, so a match is the shortest decimal.
    if x.abs() < 32_768.0 {
        let hundredths = nearest_integer(f64::from(x) * 100.0) as f64 / 100.0;
        if hundredths as f32 == x {
            return hundredths;
        }
    }
    ryu::Buffer::new().format(x).parse().expect("ryu prints what Rust parses")
}

/// `x` as an integer, if JSON prints it as one.
pub(super) fn whole(x: f64) -> Option<i64> {
    (x.abs() < 1e16 && x as i64 as f64 == x).then_some(x as i64)
}

/// The integer that gives exactly `x` when divided by 10 to the power of `decimals`.
pub(super) fn scaled(x: f64, decimals: usize) -> Option<i64> {
    let scale = SCALES[decimals];
    let integer = nearest_integer(x * scale);
    (x.abs() < 1e12 && integer as f64 / scale == x).then_some(integer)
}

/// Unlike `f64::round`, this needs no call into libm on baseline x86-64.
fn nearest_integer(x: f64) -> i64 {
    (x + 0.5f64.copysign(x)) as i64
}
