//! Where a new game gets tickshard from.
//!
//! It is found when the command runs, not when it is built, so no binary holds its builder's paths as the answer.

use std::path::{Path, PathBuf};
use std::{env, fs};

use toml::{Table, Value};

use crate::server::Error;

const CRATES_IO: &str = "https://github.com/rust-lang/crates.io-index";

#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Source {
    Checkout(String),
    Git { url: String, commit: Option<String> },
    CratesIo,
}

impl Source {
    /// Reads what was given as `--from`.
    pub(crate) fn parse(text: &str) -> Result<Self, Error> {
        if text.contains("://") {
            return Ok(Self::git(text, None));
        }
        Self::checkout(Path::new(text)).ok_or_else(|| {
            format!("--from {text} is neither a checkout of tickshard nor a URL such as https://... or ssh://...")
                .into()
        })
    }

    pub(crate) fn of_this_program() -> Result<Self, Error> {
        // `cargo run` sets the variable, wherever the target directory is.
        Self::of(&env::current_exe()?, env::var_os("CARGO_MANIFEST_DIR").map(PathBuf::from)).ok_or_else(|| {
            "cannot tell where the game should get tickshard from: add --from with its git URL or a checkout's folder"
                .into()
        })
    }

    pub(crate) fn of(program: &Path, running_package: Option<PathBuf>) -> Option<Self> {
        let mut folders = running_package.as_deref().into_iter().chain(program.ancestors());
        Self::installed(program).or_else(|| folders.find_map(Self::checkout))
    }

    /// The right-hand side of the line in `Cargo.toml`. A Rust game need not compile the support for TypeScript.
    pub(crate) fn entry(&self) -> String {
        let place = self.dependency();
        let place = place.strip_suffix(" }").map_or_else(|| format!("{{ version = {place}"), Into::into);
        format!(r#"{place}, default-features = false, features = ["server"] }}"#)
    }

    pub(crate) fn dependency(&self) -> String {
        let quoted = |text: &str| Value::from(text).to_string();
        match self {
            Self::Checkout(path) => format!("{{ path = {} }}", quoted(path)),
            Self::Git { url, commit: None } => format!("{{ git = {} }}", quoted(url)),
            Self::Git { url, commit: Some(commit) } => format!("{{ git = {}, rev = {} }}", quoted(url), quoted(commit)),
            Self::CratesIo => quoted(env!("CARGO_PKG_VERSION")),
        }
    }

    /// `cargo install` lists what is in `bin/` beside it, as `"name version (kind+url)" = [programs]`.
    fn installed(program: &Path) -> Option<Self> {
        let list = read_toml(&program.parent()?.with_file_name(".crates.toml"))?;
        let prefix = concat!("tickshard ", env!("CARGO_PKG_VERSION"), " (");
        let source = list.get("v1")?.as_table()?.keys().find_map(|key| key.strip_prefix(prefix)?.strip_suffix(')'))?;
        match source.split_once('+')? {
            ("path", url) => {
                let path = percent_encoding::percent_decode_str(url.strip_prefix("file://")?).decode_utf8().ok()?;
                Self::checkout(Path::new(&*path))
            }
            ("git", url) => Some(Self::git(url.split(['?', '#']).next()?, Some(url.rsplit_once('#')?.1))),
            ("registry", CRATES_IO) => Some(Self::CratesIo),
            _ => None,
        }
    }

    fn checkout(folder: &Path) -> Option<Self> {
        let manifest = read_toml(&folder.join("Cargo.toml"))?;
        let path = folder.canonicalize().ok()?.into_os_string().into_string().ok()?;
        (manifest.get("package")?.get("name")?.as_str()? == "tickshard").then_some(Self::Checkout(path))
    }

    /// Leaves out the login of an HTTP URL, which is often a token: `Cargo.toml` gets committed.
    fn git(url: &str, commit: Option<&str>) -> Self {
        let without_login = url.split_once("://").and_then(|(scheme, rest)| {
            let at = rest.split('/').next()?.rfind('@')?;
            scheme.starts_with("http").then(|| format!("{scheme}://{}", &rest[at + 1..]))
        });
        Self::Git { url: without_login.unwrap_or_else(|| url.into()), commit: commit.map(Into::into) }
    }
}

fn read_toml(path: &Path) -> Option<Table> {
    fs::read_to_string(path).ok()?.parse().ok()
}
