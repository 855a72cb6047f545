//! The short codes of rooms and parties.

use std::net::IpAddr;

use crate::room::once::Answer;
use crate::service::{Need, Turn};

/// It leaves out the letters that look like 0 and 1, and U so that fewer words come up.
const ALPHABET: &[u8; 32] = b"0123456789ABCDEFGHJKMNPQRSTVWXYZ";
const LENGTH: usize = 6;

pub(super) fn new(turn: &mut Turn, is_taken: impl Fn(&str) -> bool) -> String {
    loop {
        let code: String = (0..LENGTH).map(|_| char::from(ALPHABET[turn.dice.below(ALPHABET.len())])).collect();
        if !is_taken(&code) {
            return code;
        }
    }
}

/// Looks up a code as a person has typed it, within the limit on wrong guesses.
pub(super) fn find<T>(
    turn: &Turn,
    typed: &str,
    address: Option<IpAddr>,
    look_up: impl FnOnce(&str) -> Option<T>,
) -> Result<T, Answer> {
    (turn.admit)(Need::Code, address)?;
    look_up(&normalise(typed)).ok_or_else(|| {
        _ = (turn.admit)(Need::WrongCode, address);
        Answer::error(404, "no_such_code", "nothing has this code")
    })
}

/// Drops case, spaces and dashes, reads O as 0 and I and L as 1, and takes the wide forms of an Asian keyboard.
fn normalise(typed: &str) -> String {
    use unicode_normalization::UnicodeNormalization;

    let plain = |letter: char| match letter.to_ascii_uppercase() {
        'O' => '0',
        'I' | 'L' => '1',
        other => other,
    };
    typed.nfkc().filter(|letter| letter.is_alphanumeric()).map(plain).collect()
}

#[test]
fn codes_are_read_as_people_type_them() {
    for typed in ["01AB1Z", " oi-ab lz\n", "ＯＩＡＢ１Ｚ", "01a\u{2013}b1z\u{200b}"] {
        assert_eq!(normalise(typed), "01AB1Z");
    }
}
