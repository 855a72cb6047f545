//! `tickshard new`: writes a small game to start from.

mod source;
#[cfg(test)]
mod tests;

use std::io::Write;
use std::path::Path;
use std::process::Command;
use std::{fs, io};

use include_dir::{Dir, include_dir};

use self::source::Source;
use super::{Error, types};
use crate::room::names::is_word;

/// Its Rust code is also this package's `starter` example. A name that Cargo or git would act on ends in `.in`.
static TEMPLATE: Dir = include_dir!("$CARGO_MANIFEST_DIR/src/server/new/template");
static TYPESCRIPT_TEMPLATE: Dir = include_dir!("$CARGO_MANIFEST_DIR/src/server/new/typescript");
const STYLE: &str = "page/style.css";
const NAME_IN_TEMPLATE: &str = "my-game";
const SOURCE_IN_TEMPLATE: &str = "{ source }";

const OWN_WORKSPACE: &str = r#"
# With this table the game builds anywhere, inside another Cargo workspace too.
[workspace]

# Builds are quicker if only the game itself is built for debugging.
[profile.dev.package."*"]
debug = false
incremental = false
"#;

/// The game's own dependencies, Rust's built-in crates, and the folders that Cargo keeps beside a binary.
const TAKEN_NAMES: &str = "tickshard serde ts_rs alloc core proc_macro std test build deps examples incremental";

#[derive(clap::Args)]
pub(crate) struct Options {
    /// The name of the game, of its crate, and of the folder to make
    name: String,
    /// Writes the game in TypeScript, which needs no Rust
    #[arg(long, conflicts_with = "from")]
    typescript: bool,
    /// The git URL or the checkout that the game gets tickshard from [default: where this program came from]
    #[arg(long, value_name = "URL|DIR")]
    from: Option<String>,
}

pub(crate) fn run(Options { name, typescript, from }: Options) -> Result<(), Error> {
    if typescript {
        check_word(&name)?;
        make_folder(Path::new(&name), |folder| write_typescript(folder, &name))?;
        println!("Made {name}. To play it:\n\n    cd {name}\n    tickshard dev");
        return Ok(());
    }
    check_name(&name)?;
    let source = from.as_deref().map_or_else(Source::of_this_program, Source::parse)?;
    create(Path::new(&name), &name, &source)?;
    println!("Made {name}, with tickshard = {}. To play it:\n\n    cd {name}\n    cargo run", source.dependency());
    Ok(())
}

fn check_word(name: &str) -> Result<(), Error> {
    if !is_word(name) || !name.starts_with(|first: char| first.is_ascii_alphabetic()) {
        return Err(
            format!("a name is a letter and up to 63 more of a-z, A-Z, 0-9, _ or -, and {name:?} is not").into()
        );
    }
    Ok(())
}

fn check_name(name: &str) -> Result<(), Error> {
    check_word(name)?;
    if TAKEN_NAMES.split(' ').any(|taken| name.replace('-', "_").eq_ignore_ascii_case(taken)) {
        return Err(format!("Cargo needs the name {name} for something else: try {name}-game").into());
    }
    Ok(())
}

fn create(folder: &Path, name: &str, source: &Source) -> Result<(), Error> {
    make_folder(folder, |folder| write(folder, name, source))
}

fn make_folder(folder: &Path, write: impl FnOnce(&Path) -> io::Result<()>) -> Result<(), Error> {
    fs::create_dir(folder).map_err(|error| match error.kind() {
        io::ErrorKind::AlreadyExists => format!("{} already exists: choose another name", folder.display()),
        _ => format!("cannot make {}: {error}", folder.display()),
    })?;
    write(folder).map_err(|error| {
        _ = fs::remove_dir_all(folder);
        format!("cannot write in {}: {error}", folder.display()).into()
    })
}

fn write_typescript(folder: &Path, name: &str) -> io::Result<()> {
    copy(&TYPESCRIPT_TEMPLATE, folder, &|text| text.replace(NAME_IN_TEMPLATE, name))?;
    fs::write(folder.join(STYLE), TEMPLATE.get_file(STYLE).expect("the two games look the same").contents())?;
    types::write_all(&folder.join("types"))
}

fn write(folder: &Path, name: &str, source: &Source) -> io::Result<()> {
    // The name goes in first, since a path in the source may hold any text.
    let fill = |text: &str| text.replace(NAME_IN_TEMPLATE, name).replace(SOURCE_IN_TEMPLATE, &source.entry());
    copy(&TEMPLATE, folder, &fill)?;
    types::write_client(&folder.join("types"))?;
    let manifest = folder.join("Cargo.toml").canonicalize()?;
    if is_workspace_member(&manifest) {
        return Ok(());
    }
    fs::OpenOptions::new().append(true).open(manifest)?.write_all(OWN_WORKSPACE.as_bytes())
}

/// A workspace that takes the game in, as with `members = ["games/*"]`, would break if the game were a second root.
fn is_workspace_member(manifest: &Path) -> bool {
    let ask = ["locate-project", "--workspace", "--message-format", "plain", "--manifest-path"];
    Command::new("cargo").args(ask).arg(manifest).output().is_ok_and(|root| {
        root.status.success() && root.stdout.trim_ascii_end() != manifest.as_os_str().as_encoded_bytes()
    })
}

fn copy(template: &Dir, folder: &Path, fill: &impl Fn(&str) -> String) -> io::Result<()> {
    for file in template.files() {
        let path = fill(&file.path().to_string_lossy());
        let text = fill(file.contents_utf8().expect("the template is text"));
        types::refresh(&folder.join(path.trim_end_matches(".in")), text.as_bytes())?;
    }
    template.dirs().try_for_each(|inner| copy(inner, folder, fill))
}
