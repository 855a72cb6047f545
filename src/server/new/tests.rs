use tempfile::{TempDir, tempdir};

use super::*;

fn checkout(name: &str) -> (TempDir, String) {
    let parent = tempdir().unwrap();
    let folder = parent.path().canonicalize().unwrap().join(name);
    types::refresh(&folder.join("Cargo.toml"), b"[package]\nname = 'tickshard'").unwrap();
    (parent, folder.to_str().unwrap().into())
}

fn installed_from(source: &str) -> Option<String> {
    let root = tempdir().unwrap();
    let version = env!("CARGO_PKG_VERSION");
    let list = format!("[v1]\n'other 1.0.0 (git+file:///other#0)' = []\n'tickshard {version} ({source})' = []");
    fs::write(root.path().join(".crates.toml"), list).unwrap();
    Source::of(&root.path().join("bin/tickshard"), None).map(|source| source.dependency())
}

#[test]
fn an_installed_program_names_what_it_was_installed_from() {
    let (_parent, folder) = checkout("my code+é");
    let pinned = |url| Some(format!(r#"{{ git = "{url}", rev = "abc1" }}"#));
    for (source, dependency) in [
        ("git+file:///srv/tickshard#abc1", pinned("file:///srv/tickshard")),
        ("git+https://example.com/t.git?branch=next#abc1", pinned("https://example.com/t.git")),
        ("git+https://ann:secret@example.com/a@b#abc1", pinned("https://example.com/a@b")),
        ("git+ssh://git@example.com/t#abc1", pinned("ssh://git@example.com/t")),
        (
            &format!("path+file://{}", folder.replace(" code+é", "%20code+%C3%A9")),
            Some(format!(r#"{{ path = "{folder}" }}"#)),
        ),
        (&format!("path+file://{folder}/deleted"), None),
        ("registry+https://github.com/rust-lang/crates.io-index", Some(format!("{:?}", env!("CARGO_PKG_VERSION")))),
        ("sparse+https://example.com/index/", None),
    ] {
        assert_eq!(installed_from(source), dependency, "{source}");
    }
}

#[test]
fn a_program_that_was_built_in_a_checkout_names_it_and_a_copy_does_not() {
    let (parent, folder) = checkout("code");
    let (inside, copy) = (Path::new(&folder).join("target/debug/tickshard"), parent.path().join("usr/bin/tickshard"));
    assert_eq!(Source::of(&inside, None), Some(Source::Checkout(folder.clone())));
    assert_eq!(Source::of(&copy, Some(folder.clone().into())), Some(Source::Checkout(folder)));
    assert_eq!(Source::of(&copy, None), None);

    fs::write(parent.path().join("Cargo.toml"), "[package]\nname = 'a-game'").unwrap();
    assert_eq!(Source::of(&copy, Some(parent.path().into())), None);
}

#[test]
fn from_is_a_url_or_a_checkout() {
    let (parent, folder) = checkout("code");
    assert_eq!(Source::parse(&format!("{folder}/../code/")).unwrap(), Source::Checkout(folder));
    assert_eq!(Source::parse("https://example.com/t").unwrap().dependency(), r#"{ git = "https://example.com/t" }"#);
    for wrong in [parent.path().to_str().unwrap(), "git@example.com:t"] {
        assert!(Source::parse(wrong).unwrap_err().to_string().contains("neither a checkout"));
    }
}

#[test]
fn names() {
    for name in ["a", "space-race_2", "Pong", &"x".repeat(64)] {
        assert!(check_name(name).is_ok(), "{name}");
    }
    for name in ["", "2048", "-a", "a b", "../a", "a/b", "é", "a\"", &"x".repeat(65), "tickshard", "ts-rs", "deps"] {
        assert!(check_name(name).is_err(), "{name}");
    }
}

#[test]
fn fills_in_the_name_and_the_source() {
    let (parent, source) = checkout("my-game's \"code\" \\");
    let game = parent.path().join("pong");
    create(&game, "pong", &Source::Checkout(source.clone())).unwrap();
    let read = |file| fs::read_to_string(game.join(file)).unwrap();

    let manifest: toml::Table = read("Cargo.toml").parse().unwrap();
    assert_eq!(manifest["package"]["name"].as_str(), Some("pong"));
    assert_eq!(manifest["dependencies"]["tickshard"]["path"].as_str(), Some(&*source));
    assert_eq!(manifest["dependencies"]["tickshard"]["default-features"].as_bool(), Some(false));
    assert!(read("src/main.rs").contains("\"pong\"") && read("page/main.js").contains("rooms/pong/"));
    assert!(read(".gitignore").contains("/data") && read("types/client/index.js").contains("RoomClient"));
}

#[test]
fn never_overwrites() {
    let parent = tempdir().unwrap();
    let [folder, file, link] = ["folder", "file", "link"].map(|name| parent.path().join(name));
    types::refresh(&folder.join("Cargo.toml"), b"mine").unwrap();
    fs::write(&file, "mine").unwrap();
    std::os::unix::fs::symlink("nowhere", &link).unwrap();
    for taken in [&folder, &file, &link] {
        assert!(create(taken, "pong", &Source::CratesIo).unwrap_err().to_string().contains("already exists"));
    }
    assert_eq!([folder.join("Cargo.toml"), file].map(|path| fs::read(path).unwrap()), [b"mine"; 2]);
    assert_eq!(fs::read_dir(parent.path()).unwrap().count(), 3);
}

#[test]
fn the_game_and_a_workspace_around_it_both_stay_valid() {
    for (members, root_of_game) in [("[]", "games/pong"), ("['games/*']", "")] {
        let parent = tempdir().unwrap();
        let outer = parent.path().canonicalize().unwrap();
        fs::write(outer.join("Cargo.toml"), format!("[workspace]\nresolver = '3'\nmembers = {members}")).unwrap();
        fs::create_dir(outer.join("games")).unwrap();
        create(&outer.join("games/pong"), "pong", &Source::CratesIo).unwrap();

        let root_of = |folder| {
            let mut cargo = Command::new("cargo");
            cargo.args(["metadata", "--no-deps", "--offline", "--format-version", "1"]).current_dir(outer.join(folder));
            let answer = cargo.output().unwrap();
            assert_eq!(String::from_utf8_lossy(&answer.stderr), "");
            let metadata: serde_json::Value = serde_json::from_slice(&answer.stdout).unwrap();
            std::path::PathBuf::from(metadata["workspace_root"].as_str().unwrap())
        };
        assert_eq!((root_of("games/pong"), root_of("")), (outer.join(root_of_game), outer.clone()));
    }
}
