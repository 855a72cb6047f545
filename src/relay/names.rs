//! Rules for the text that players choose: names, codes and passwords.

use caseless::Caseless;
use unicode_normalization::UnicodeNormalization;

use super::Config;
use super::wire::{ErrorCode, NameRules, Refusal};

const MAX_APP_ID_BYTES: usize = 256;
const MAX_PASSWORD_BYTES: usize = 256;

impl Default for NameRules {
    fn default() -> Self {
        Self {
            min_length: 1,
            max_length: 32,
            allow_unicode_alphanumeric: true,
            allow_spaces: true,
            allow_leading_trailing_whitespace: false,
            allowed_symbols: vec!['-', '_'],
        }
    }
}

pub fn is_app_id(id: &str) -> bool {
    (1..=MAX_APP_ID_BYTES).contains(&id.len()) && !id.contains(char::is_control)
}

pub fn check_game(name: &str, config: &Config) -> Result<(), Refusal> {
    let valid = (1..=config.limits.game_name_bytes).contains(&name.len())
        && name.chars().all(|c| c.is_alphanumeric() || matches!(c, ' ' | '-' | '_'));
    ErrorCode::InvalidGameName.unless(valid, "a game name is short, and has only letters, digits, spaces, - and _")
}

pub fn check_player(name: &str, rules: &NameRules) -> Result<(), Refusal> {
    let allowed = |c: char| {
        c.is_ascii_alphanumeric()
            || (rules.allow_unicode_alphanumeric && c.is_alphanumeric())
            || (rules.allow_spaces && c == ' ')
            || rules.allowed_symbols.contains(&c)
    };
    let valid = (rules.min_length..=rules.max_length).contains(&name.len())
        && !name.trim().is_empty()
        && (rules.allow_leading_trailing_whitespace || name.trim() == name)
        && name.chars().all(allowed);
    ErrorCode::InvalidPlayerName.unless(valid, "the name breaks the player_name_rules of ProtocolInfo")
}

/// The code as rooms are filed under it.
pub fn normal_code(code: &str, config: &Config) -> Result<String, Refusal> {
    let length = config.room_code_length;
    if code.len() == length && code.bytes().all(|byte| byte.is_ascii_alphanumeric()) {
        return Ok(code.to_ascii_uppercase());
    }
    Err(ErrorCode::InvalidRoomCode.because(format!("a room code is {length} letters or digits")))
}

pub fn check_password(password: Option<&str>) -> Result<(), Refusal> {
    let valid = password.is_none_or(|password| (1..=MAX_PASSWORD_BYTES).contains(&password.len()));
    ErrorCode::InvalidInput.unless(valid, "a password is 1 to 256 bytes")
}

/// Unicode's canonical caseless match: `Straße` is `STRASSE`.
pub fn same_name(a: &str, b: &str) -> bool {
    a.nfd().default_case_fold().nfd().eq(b.nfd().default_case_fold().nfd())
}
