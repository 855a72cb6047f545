//! Reads bytes as what a few clients do, a line each: who, a letter for the step, and its argument.

pub const CLIENTS: usize = 4;
pub const START_MS: u64 = 1_800_000_000_000;

pub enum Step<'a> {
    /// Drops the client's connection, if it has one, and makes a new one with these options.
    Connect(u8),
    Disconnect,
    Text(&'a str),
    Binary(&'a [u8]),
    /// Stops reading, or starts again.
    Stall(bool),
    WaitMs(u64),
    /// The server loses all that it has not saved.
    Crash,
}

pub fn steps(input: &[u8]) -> impl Iterator<Item = (usize, Step<'_>)> {
    input.split(|&byte| byte == b'\n').filter_map(|line| {
        let [who, letter, argument @ ..] = line else { return None };
        let number = argument.first().copied().unwrap_or(0);
        let step = match letter {
            b'c' => Step::Connect(number),
            b'd' => Step::Disconnect,
            b'b' => Step::Binary(argument),
            b's' => Step::Stall(number & 1 == 1),
            b'w' => Step::WaitMs(1 << (number % 24)),
            b'x' => Step::Crash,
            _ => Step::Text(str::from_utf8(argument).ok()?),
        };
        Some((usize::from(*who) % CLIENTS, step))
    })
}
