//! The secret that signs tokens, and other random keys.

use std::path::Path;
use std::{fs, io};

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;

use super::dir::{create_private_dir, if_present, write_once};
use super::error::{At, StoreError};

pub(crate) const FILE: &str = "token-secret";

/// The token secret, made once and kept in a private file in the data directory. This works while a server runs, and
/// two racing callers get the same secret.
pub(crate) fn token_secret(dir: &Path) -> Result<String, StoreError> {
    if let Some(secret) = read(dir)? {
        return Ok(secret);
    }
    create_private_dir(dir).at(dir)?;
    write(dir, &URL_SAFE_NO_PAD.encode(random::<32>().at(dir)?))?;
    read(dir)?.ok_or(io::ErrorKind::NotFound.into()).at(&dir.join(FILE))
}

/// The token secret in the data directory, if it has one.
pub(crate) fn read(dir: &Path) -> Result<Option<String>, StoreError> {
    let path = dir.join(FILE);
    let Some(text) = if_present(fs::read_to_string(&path)).at(&path)? else { return Ok(None) };
    match text.trim_start_matches('\u{feff}').trim() {
        "" => Err(StoreError::EmptySecret { path }),
        secret => Ok(Some(secret.into())),
    }
}

/// Leaves an existing secret as it is.
pub(crate) fn write(dir: &Path, secret: &str) -> Result<(), StoreError> {
    write_once(dir, FILE, format!("{secret}\n").as_bytes()).at(&dir.join(FILE))
}

pub(crate) fn random<const N: usize>() -> io::Result<[u8; N]> {
    let mut bytes = [0; N];
    getrandom::fill(&mut bytes).map_err(|error| io::Error::other(error.to_string()))?;
    Ok(bytes)
}
