//! Where settings come from: a TOML file, the environment, and files that hold secrets.
//!
//! An error names its line or variable, its key and its cause. It never quotes a value, since any may be a secret.

mod cause;
#[cfg(test)]
mod tests;

use std::cell::RefCell;
use std::ffi::OsString;
use std::fs;
use std::ops::Range;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;
use toml::Spanned;
use toml::de::{DeTable, DeValue, Deserializer};

use self::cause::cause;

const PREFIX: &str = "TICKSHARD_";
/// Where systemd finds credentials, and so where a command that is run by hand does.
const CREDENTIAL_STORE: &str = "/etc/credstore";
const SECRET_ENDINGS: [&str; 5] = ["secret", "secrets", "token", "credential", "cluster.url"];
/// These take the path of a file or a credential, where other keys take its text.
const FILE_KEYS: [&str; 2] = ["tls.certificate_file", "tls.key_file"];
/// The span of whatever is not from the file.
const NOWHERE: Range<usize> = usize::MAX..usize::MAX;

pub(crate) struct Source {
    file: PathBuf,
    text: String,
    overrides: Vec<Override>,
    credentials: PathBuf,
    /// If set, any other top-level key that names a file or a credential is left out.
    pub needed_keys: Option<&'static [&'static str]>,
    /// What the operator should know, though it stops nothing.
    pub warnings: Vec<String>,
    /// The files that secrets were read from.
    pub secret_files: RefCell<Vec<PathBuf>>,
}

struct Override {
    variable: String,
    /// Dotted.
    key: String,
    value: String,
    /// The key does not take text, so the value is TOML.
    typed: bool,
}

impl Source {
    pub(crate) fn new(
        file: Option<&Path>,
        environment: impl Iterator<Item = (OsString, OsString)>,
    ) -> Result<Self, String> {
        let text = file.map(read_text).transpose()?.unwrap_or_default();
        let (mut overrides, mut credentials) = (Vec::new(), CREDENTIAL_STORE.into());
        for (variable, value) in environment {
            let variable = variable.to_string_lossy().into_owned();
            if variable == "CREDENTIALS_DIRECTORY" {
                credentials = value.into();
            } else if let Some(key) = variable.strip_prefix(PREFIX) {
                let key = key.to_ascii_lowercase().replace("__", ".");
                let value = value.into_string().map_err(|_| format!("{variable} is not UTF-8"))?;
                overrides.push(Override { variable, key, value, typed: false });
            }
        }
        overrides.sort_by(|a, b| a.key.cmp(&b.key));
        let file = file.map(Into::into).unwrap_or_default();
        Ok(Self {
            file,
            text,
            overrides,
            credentials,
            needed_keys: None,
            warnings: Vec::new(),
            secret_files: RefCell::default(),
        })
    }

    /// Only the target type knows whether `1234` in a variable is a number or a secret, so each is first tried as text.
    pub(crate) fn parse<T: DeserializeOwned>(&mut self) -> Result<T, String> {
        loop {
            let mut exposed = Vec::new();
            let error = match serde_path_to_error::deserialize(Deserializer::from(self.merged(&mut exposed)?)) {
                Ok(parsed) => {
                    exposed.dedup();
                    self.warnings.extend(exposed);
                    return Ok(parsed);
                }
                Err(error) => error,
            };
            let (key, message) = (error.path().to_string(), error.inner().message());
            let is_stray = message.starts_with("unknown field") && !key.contains('.');
            match self.overrides.iter().position(|each| each.key == key) {
                // Other programs use the prefix too: Kubernetes sets TICKSHARD_PORT for a service of that name.
                Some(index) if is_stray => {
                    let variable = self.overrides.remove(index).variable;
                    self.warnings.push(format!("{variable} names no setting, and is ignored"));
                }
                Some(index) if !self.overrides[index].typed && message.starts_with("invalid type") => {
                    self.overrides[index].typed = true;
                }
                _ => {
                    return Err(format!("{}: {key}: {}", self.place(&key, error.inner().span()), cause(&key, message)));
                }
            }
        }
    }

    /// Adds the place to a complaint that begins with a dotted key.
    pub(crate) fn locate(&self, complaint: &str) -> String {
        let key = complaint.split([' ', ':']).next().unwrap_or_default();
        let span = DeTable::parse(&self.text).ok().and_then(|table| {
            let (mut table, mut span) = (Some(table.get_ref()), None);
            for name in key.split('.') {
                let Some((name, value)) = table.and_then(|table| table.get_key_value(name.trim_matches('"'))) else {
                    break;
                };
                (table, span) = (value.get_ref().as_table(), Some(name.span()));
            }
            span
        });
        format!("{}: {complaint}", self.place(key, span))
    }

    fn merged(&self, exposed: &mut Vec<String>) -> Result<Spanned<DeTable<'_>>, String> {
        let mut root = DeTable::parse(&self.text).map_err(|error| self.syntax_error(&error))?;
        for Override { key, value, typed, .. } in &self.overrides {
            let parsed = typed.then(|| DeValue::parse(value.trim()).ok()).flatten();
            let value = parsed.map_or_else(|| DeValue::String(value.into()), Spanned::into_inner);
            set(root.get_mut(), key, value);
        }
        if let Some(needed) = self.needed_keys {
            let all = std::mem::take(root.get_mut()).into_iter();
            *root.get_mut() = all
                .filter(|(key, value)| needed.contains(&&**key.get_ref()) || !self.names_a_file(value.get_ref()))
                .collect();
        }
        for (key, value) in root.get_mut().iter_mut() {
            self.read_secrets(key.get_ref(), value, exposed)?;
        }
        Ok(root)
    }

    /// What was pasted from a web page or a word processor looks right, so the parser's own words would not help.
    fn syntax_error(&self, error: &toml::de::Error) -> String {
        let start = self.text.floor_char_boundary(error.span().map_or(0, |span| span.start));
        let line = self.text[self.text[..start].rfind('\n').map_or(0, |end| end + 1)..].lines().next();
        let hint = match line.unwrap_or_default() {
            line if line.contains(['“', '”', '‘', '’']) => " (the line has curly quotes)",
            line if line.contains(|c: char| c.is_whitespace() && !c.is_ascii()) => " (the line has a non-ASCII space)",
            _ => "",
        };
        format!("{}: {}{hint}", self.line(error.span()), error.message().trim())
    }

    /// Replaces each `{ file = "..." }` and `{ credential = "..." }` with the text that it names.
    fn read_secrets(&self, key: &str, value: &mut Spanned<DeValue>, exposed: &mut Vec<String>) -> Result<(), String> {
        // The log shows the data directory, so it is never read from a secret.
        if let Some(path) = self.secret_path(value.get_ref()).filter(|_| key != "data_dir") {
            if FILE_KEYS.contains(&key) {
                *value.get_mut() = DeValue::String(path.to_string_lossy().into_owned().into());
                return Ok(());
            }
            let text =
                read_named(&path).map_err(|why| format!("{}: {key}: {why}", self.place(key, Some(value.span()))))?;
            *value.get_mut() = DeValue::String(text.trim_start_matches('\u{feff}').trim().to_owned().into());
            exposed.extend(exposure(&path));
            self.secret_files.borrow_mut().push(path);
            return Ok(());
        }
        let in_file = value.span() != NOWHERE;
        match value.get_mut() {
            DeValue::Array(items) => items.iter_mut().try_for_each(|item| self.read_secrets(key, item, exposed))?,
            DeValue::Table(table) => {
                for (name, inner) in table.iter_mut() {
                    self.read_secrets(&format!("{key}.{}", name.get_ref()), inner, exposed)?;
                }
            }
            DeValue::String(_) if in_file && SECRET_ENDINGS.iter().any(|ending| key.ends_with(ending)) => {
                exposed.extend(exposure(&self.file));
            }
            _ => {}
        }
        Ok(())
    }

    fn names_a_file(&self, value: &DeValue) -> bool {
        match value {
            _ if self.secret_path(value).is_some() => true,
            DeValue::Array(items) => items.iter().any(|item| self.names_a_file(item.get_ref())),
            DeValue::Table(table) => table.values().any(|inner| self.names_a_file(inner.get_ref())),
            _ => false,
        }
    }

    fn secret_path(&self, value: &DeValue) -> Option<PathBuf> {
        let (kind, name) = value.as_table().filter(|table| table.len() == 1)?.iter().next()?;
        match (&**kind.get_ref(), name.get_ref().as_str()?) {
            ("file", path) => Some(path.into()),
            ("credential", name) => Some(self.credentials.join(name)),
            _ => None,
        }
    }

    fn place(&self, key: &str, span: Option<Range<usize>>) -> String {
        let is_within = |inner: &str, outer: &str| {
            inner.strip_prefix(outer).is_some_and(|rest| rest.is_empty() || rest.starts_with(['.', '[']))
        };
        let in_file = span.as_ref().is_some_and(|span| *span != NOWHERE);
        let sets_it = |each: &&Override| is_within(key, &each.key) || (!in_file && is_within(&each.key, key));
        self.overrides.iter().rfind(sets_it).map_or_else(|| self.line(span), |each| each.variable.clone())
    }

    fn line(&self, span: Option<Range<usize>>) -> String {
        match span.and_then(|span| self.text.as_bytes().get(..span.start)) {
            Some(before) => format!("{}, line {}", self.file.display(), before.split(|&byte| byte == b'\n').count()),
            None if self.file.as_os_str().is_empty() => "the settings".into(),
            None => self.file.display().to_string(),
        }
    }
}

pub(crate) fn read_text(path: &Path) -> Result<String, String> {
    fs::read_to_string(path).map_err(|error| format!("cannot read {}: {error}", path.display()))
}

/// Reads the file that a setting names. The error leaves the path out, as a secret may have been put in its place.
pub(crate) fn read_named(path: &Path) -> Result<String, String> {
    check_path(path)?;
    fs::read_to_string(path).map_err(|error| format!("cannot read the file that it names: {error}"))
}

pub(crate) fn check_path(path: &Path) -> Result<(), &'static str> {
    let text = path.to_string_lossy();
    let is_pasted = text.contains('\n') || text.contains("-----BEGIN");
    if is_pasted {
        return Err("expected a path, not the contents of a file");
    }
    if path.starts_with("~") {
        return Err("only a shell knows what ~ means: write the whole path, or ./~ for a folder of that name");
    }
    Ok(())
}

/// A warning, if every user of the machine can read this file of secrets.
pub(crate) fn exposure(path: &Path) -> Option<String> {
    let allows = |path: &Path, bit| fs::metadata(path).is_ok_and(|found| found.permissions().mode() & bit != 0);
    let real = path.canonicalize().ok()?;
    (allows(&real, 0o004) && real.ancestors().skip(1).all(|dir| allows(dir, 0o001)))
        .then(|| format!("{0} holds a secret, and every user can read it: run `chmod o-r {0}`", path.display()))
}

fn set<'a>(table: &mut DeTable<'a>, key: &'a str, value: DeValue<'a>) {
    let Some((name, rest)) = key.split_once('.') else {
        table.insert(Spanned::new(NOWHERE, key.into()), Spanned::new(NOWHERE, value));
        return;
    };
    let empty = || Spanned::new(NOWHERE, DeValue::Table(DeTable::new()));
    let inner = table.entry(Spanned::new(NOWHERE, name.into())).or_insert_with(empty);
    if !inner.get_ref().is_table() {
        *inner = empty();
    }
    if let DeValue::Table(inner) = inner.get_mut() {
        set(inner, rest, value);
    }
}
