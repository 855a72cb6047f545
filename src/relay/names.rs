//! Rules for the text that players choose: names, codes and passwords.

use caseless::Caseless;
use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

use super::Config;
use super::wire::{ErrorCode, NameRules, RelayError};

const MAX_APP_ID_BYTES: usize = 256;
const MAX_PASSWORD_BYTES: usize = 256;

/// Punctuation that people's names have: hyphens, apostrophes and stops, then what Catalan, Chinese, Japanese, Hebrew
/// and Tibetan put between the parts of a name.
const EVERYDAY_SYMBOLS: &str = "-_'’‘.·‧・＝\u{5be}\u{5f3}\u{5f4}\u{f0b}";

impl Default for NameRules {
    fn default() -> Self {
        Self { everyday: true, allowed_symbols: EVERYDAY_SYMBOLS.chars().collect(), ..Self::of_signal_fish() }
    }
}

impl NameRules {
    /// The defaults of Signal Fish Server, which an imported config starts from.
    pub fn of_signal_fish() -> Self {
        Self {
            everyday: false,
            min_length: 1,
            max_length: 32,
            allow_unicode_alphanumeric: true,
            allow_spaces: true,
            allow_leading_trailing_whitespace: false,
            allowed_symbols: vec!['-', '_'],
        }
    }

    /// The first character of `name` that is not allowed where it stands.
    fn first_forbidden(&self, name: &str) -> Option<char> {
        let mut in_word = false;
        name.chars().find(|&c| {
            let continues_word = self.everyday && in_word && (is_combining_mark(c) || is_joiner(c));
            in_word = c.is_ascii_alphanumeric()
                || (self.allow_unicode_alphanumeric && (c.is_alphanumeric() || continues_word));
            let is_space = c == ' ' || (self.everyday && matches!(c, '\u{a0}' | '\u{3000}'));
            !(in_word || (self.allow_spaces && is_space) || self.allowed_symbols.contains(&c))
        })
    }

    fn check(&self, name: &str) -> Result<(), String> {
        let (length, unit) = if self.everyday { (name.nfc().count(), "characters") } else { (name.len(), "bytes") };
        if name.trim().is_empty() {
            Err("cannot be blank".into())
        } else if let Some(c) = self.first_forbidden(name) {
            Err(cannot_contain(c))
        } else if !self.allow_leading_trailing_whitespace && name.trim() != name {
            Err("cannot begin or end with a space".into())
        } else if length > self.max_length {
            Err(format!("has at most {} {unit}, and this one has {length}", self.max_length))
        } else if length < self.min_length {
            Err(format!("has at least {} {unit}, and this one has {length}", self.min_length))
        } else {
            Ok(())
        }
    }
}

/// Persian, Sinhala and other scripts need these invisible characters to spell some words.
fn is_joiner(c: char) -> bool {
    matches!(c, '\u{200c}' | '\u{200d}')
}

/// A character that would not show in the message is named by its number.
fn cannot_contain(c: char) -> String {
    match c {
        ' ' => "cannot contain a space".into(),
        _ if c.is_ascii_graphic() || c.escape_debug().len() == 1 => format!("cannot contain \"{c}\""),
        _ => format!("cannot contain the character U+{:04X}", u32::from(c)),
    }
}

pub(crate) fn is_app_id(id: &str) -> bool {
    (1..=MAX_APP_ID_BYTES).contains(&id.len()) && !id.contains(char::is_control)
}

pub(crate) fn check_game(name: &str, config: &Config) -> Result<(), RelayError> {
    let most = config.limits.game_name_bytes;
    let rules = NameRules { everyday: config.names.everyday, ..NameRules::of_signal_fish() };
    let fault = match rules.first_forbidden(name) {
        Some(c) => cannot_contain(c),
        None if (1..=most).contains(&name.len()) => return Ok(()),
        None => format!("has 1 to {most} bytes, and this one has {}", name.len()),
    };
    Err(ErrorCode::InvalidGameName.because(format!("a game name {fault}")))
}

pub(crate) fn check_player(name: &str, rules: &NameRules) -> Result<(), RelayError> {
    rules.check(name).map_err(|fault| ErrorCode::InvalidPlayerName.because(format!("a name {fault}")))
}

/// The code in upper case, as lobbies are filed under it. The protocol demands that any other spelling is refused.
pub(crate) fn normal_code(code: &str, config: &Config) -> Result<String, RelayError> {
    let length = config.room_code_length;
    if code.len() == length && code.bytes().all(|byte| byte.is_ascii_alphanumeric()) {
        return Ok(code.to_ascii_uppercase());
    }
    Err(ErrorCode::InvalidRoomCode
        .because(format!("a room code is {length} letters or digits, with no spaces or dashes")))
}

pub(crate) fn check_password(password: Option<&str>) -> Result<(), RelayError> {
    let valid = password.is_none_or(|password| (1..=MAX_PASSWORD_BYTES).contains(&password.len()));
    ErrorCode::InvalidInput.unless(valid, "a password is 1 to 256 bytes")
}

/// Whether two names would read as one. This is Unicode's canonical caseless match, so `Straße` is `STRASSE`, after
/// dropping invisible characters and making all spaces and all apostrophes alike.
pub(crate) fn same_name(a: &str, b: &str) -> bool {
    fn fold(name: &str) -> impl Iterator<Item = char> {
        let visible = name.chars().filter_map(|c| match c {
            // Variation selectors, and other marks that are never drawn.
            '\u{34f}'
            | '\u{17b4}'
            | '\u{17b5}'
            | '\u{180b}'..='\u{180f}'
            | '\u{fe00}'..='\u{fe0f}'
            | '\u{e0100}'..='\u{e01ef}' => None,
            '’' | '‘' => Some('\''),
            _ if is_joiner(c) => None,
            _ if c.is_whitespace() => Some(' '),
            _ => Some(c),
        });
        visible.nfd().default_case_fold().nfd()
    }
    fold(a).eq(fold(b))
}
