use super::*;
use crate::server::config::Config;

const SECRET: &str = "31415926535897932";

struct Folder(tempfile::TempDir);

impl Folder {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    fn write(&self, name: &str, text: &str) -> PathBuf {
        let path = self.0.path().join(name);
        fs::write(&path, text).unwrap();
        path
    }

    fn source(&self, text: &str, variables: &[(&str, &str)]) -> Source {
        let credentials = ("CREDENTIALS_DIRECTORY".into(), self.0.path().into());
        let variables = variables.iter().map(|&(name, value)| (name.into(), value.into())).chain([credentials]);
        Source::new(Some(&self.write("a.toml", text)), variables).unwrap()
    }

    fn error(&self, text: &str, variables: &[(&str, &str)]) -> String {
        let error = self.source(text, variables).parse::<Config>().err().unwrap();
        error.replace(&format!("{}/", self.0.path().display()), "")
    }
}

#[test]
fn variables_take_their_keys_type() {
    let variables = [
        ("TICKSHARD_TOKEN_SECRET", SECRET),
        ("TICKSHARD_GUESTS", "true"),
        ("TICKSHARD_LIMITS__CONNECTIONS", "7"),
        ("TICKSHARD_OLD_TOKEN_SECRETS", r#"["a", "b"]"#),
        ("TICKSHARD_PORT", "tcp://10.0.0.1:80"),
    ];
    let mut source = Folder::new().source("guests = false\n[limits]\nconnections = 1\nhandshakes = 2", &variables);
    let config: Config = source.parse().unwrap();
    assert_eq!((config.token_secret.as_deref(), config.guests), (Some(SECRET), Some(true)));
    assert_eq!((config.limits.connections.get(), config.limits.handshakes.get()), (7, 2));
    assert_eq!(config.old_token_secrets, ["a", "b"]);
    assert_eq!(source.warnings, ["TICKSHARD_PORT names no setting, and is ignored"]);
}

#[test]
fn secrets_come_from_files_and_credentials() {
    let folder = Folder::new();
    let file = folder.write("new", &format!("\u{feff}{SECRET}\r\n"));
    folder.write("old", "old\n");
    let text =
        "\u{feff}old_token_secrets = [{ credential = 'old' }]\r\n[webhook]\r\nurl = ''\r\nsecret.credential = 'old'";
    let variable = format!("{{ file = {file:?} }}");
    let config: Config =
        folder.source(text, &[("TICKSHARD_TOKEN_SECRET__FILE", file.to_str().unwrap())]).parse().unwrap();
    assert_eq!((config.token_secret.as_deref(), &*config.webhook.unwrap().secret), (Some(SECRET), "old"));
    assert_eq!(config.old_token_secrets, ["old"]);
    let config: Config = folder.source(&format!("token_secret = {variable}"), &[]).parse().unwrap();
    assert_eq!(config.token_secret.as_deref(), Some(SECRET));
}

#[test]
fn errors_name_the_place_and_quote_no_value() {
    let folder = Folder::new();
    for (text, start) in [
        ("\n\ngests = true", "a.toml, line 3: gests: no such key; expected one of `listen`"),
        ("[limits]\r\nconections = 1", "a.toml, line 2: limits.conections: no such key"),
        ("token_secret = SECRET", "a.toml, line 1: token_secret: expected text in quotes"),
        ("\ntoken_secret = 'SECRET", "a.toml, line 2: "),
        ("token_secret = xSECRET", "a.toml, line 1: "),
        ("old_token_secrets = 'SECRET'", "a.toml, line 1: old_token_secrets: expected a list"),
        ("webhook = 'a, expected SECRET'", "a.toml, line 1: webhook: expected a table"),
        ("log.level = 'SECRET'", "a.toml, line 1: log.level: expected one of `error`"),
        ("listen = 'SECRET'", "a.toml, line 1: listen: expected an IP address and port"),
        ("cores = 0", "a.toml, line 1: cores: expected a whole number from 1 to 4096"),
        ("cores = '2'", "a.toml, line 1: cores: expected a whole number from 1 to 4096, without quotes"),
        ("trusted_proxies = [\n'::1',\n'SECRET']", "a.toml, line 1: trusted_proxies[1]: expected an address"),
        ("\n[tls]\nkey_file = 'a'", "a.toml, line 2: tls: missing field `certificate_file`"),
        (
            "\ntoken_secret.credential = 'x'",
            "a.toml, line 2: token_secret: cannot read the file that it names: No such",
        ),
        ("token_secret.file = 'SECRET'", "a.toml, line 1: token_secret: cannot read the file"),
        ("data_dir.credential = 'a.toml'", "a.toml, line 1: data_dir: expected text in quotes"),
    ] {
        let error = folder.error(&text.replace("SECRET", SECRET), &[]);
        assert!(error.starts_with(start) && !error.contains(SECRET), "{error}");
    }
    for (variable, start) in [
        ("TICKSHARD_GUESTS", "guests: expected true or false"),
        ("TICKSHARD_LIMITS__CONECTIONS", "limits.conections: no such key"),
        ("TICKSHARD_LIMTS__CONNECTIONS", "limts: no such key"),
        ("TICKSHARD_WEBHOOK__SECRET", "webhook: missing field `url`"),
    ] {
        let error = folder.error("guests = true", &[(variable, SECRET)]);
        assert!(error.starts_with(&format!("{variable}: {start}")) && !error.contains(SECRET), "{error}");
    }
}

#[test]
fn pasted_characters_are_named() {
    for (text, hint) in [("listen\u{a0}= 'a'", "non-ASCII space)"), ("# é\nlisten = “a”\n", "curly quotes)")] {
        assert!(Folder::new().error(text, &[]).ends_with(hint), "{text}");
    }
}

#[test]
fn complaints_get_their_place() {
    let source = Folder::new().source("\n[relay]\nopen = true\n[relay.limits]\nrooms = 1", &[("TICKSHARD_CORES", "1")]);
    assert!(source.locate("relay.limits.rooms is low").ends_with("a.toml, line 5: relay.limits.rooms is low"));
    assert!(source.locate("relay.apps is empty").ends_with("a.toml, line 2: relay.apps is empty"));
    assert_eq!(source.locate("cores: no"), "TICKSHARD_CORES: cores: no");
}

#[test]
fn a_public_secret_is_pointed_out() {
    let folder = Folder::new();
    let warnings = |folder_mode, file_mode| {
        let mut source = folder.source(&format!("token_secret = '{SECRET}'"), &[]);
        fs::set_permissions(folder.0.path(), fs::Permissions::from_mode(folder_mode)).unwrap();
        fs::set_permissions(&source.file, fs::Permissions::from_mode(file_mode)).unwrap();
        source.parse::<Config>().map(|_| source.warnings.len()).unwrap()
    };
    assert_eq!((warnings(0o755, 0o640), warnings(0o700, 0o644)), (0, 0));
    // The folders above this one may be private.
    let is_reachable = |dir: &Path| dir.metadata().unwrap().permissions().mode() & 1 != 0;
    assert_eq!(warnings(0o755, 0o644), usize::from(folder.0.path().ancestors().skip(1).all(is_reachable)));
}
