//! URLs, TLS, the schema, and restoring.

use std::os::unix::fs::PermissionsExt;
use std::process::Command;
use std::{fs, thread};

use tokio_postgres::config::SslMode;

use super::{PASSWORD, Postgres, connect, key, put};
use crate::cluster::database::{DatabaseError, Target, restore};
use crate::store::{self, Change, Request, Space, Store};

#[test]
fn only_a_local_database_goes_without_tls_unasked() {
    for (rest, mode) in [
        ("127.0.0.1/game", SslMode::Disable),
        ("localhost,[::1]/game", SslMode::Disable),
        ("/game?host=/run/postgresql", SslMode::Disable),
        ("localhost/game?sslmode=verify-full", SslMode::Require),
        ("localhost,db.invalid/game", SslMode::Require),
        ("db.invalid/game?connect_timeout=3&sslmode=disable", SslMode::Disable),
    ] {
        assert_eq!(Target::parse(&format!("postgres://game@{rest}")).unwrap().config.get_ssl_mode(), mode, "{rest}");
    }
}

#[test]
fn no_error_repeats_the_url() {
    for url in [
        "mysql://game:hunter2@localhost/game",
        "postgres://game:a?hunter2=b@localhost:port/game?hunter2=c",
        "postgres://game@localhost/game?sslmode=hunter2",
        "postgres://game@localhost/game?sslrootcert=hunter2",
    ] {
        let error = Target::parse(url).err().expect(url);
        assert!(!format!("{error} {error:?}").contains("hunter2"), "{error}");
    }
}

#[test]
fn the_databases_certificate_and_our_password_are_checked() {
    let folder = tempfile::tempdir().unwrap();
    let [ours, other] = [(); 2].map(|()| rcgen::generate_simple_self_signed(["localhost".into()]).unwrap());
    let saved_on_windows = format!("\u{feff}{}", ours.cert.pem().replace('\n', "\r\n"));
    let files = [
        ("key", ours.signing_key.serialize_pem()),
        ("cert", ours.cert.pem()),
        ("root", saved_on_windows),
        ("other", other.cert.pem()),
    ];
    for (name, text) in files {
        let path = folder.path().join(format!("{name}.pem"));
        fs::write(&path, text).and_then(|()| fs::set_permissions(&path, fs::Permissions::from_mode(0o600))).unwrap();
    }
    let postgres =
        Postgres::start_in(folder, &["--ssl=on", "--ssl-key-file=../key.pem", "--ssl-cert-file=../cert.pem"]);
    let is_encrypted = |password: &str, host: &str, root: &str| {
        let (port, folder) = (postgres.port, postgres.folder.path().display());
        let url = format!(
            "postgres://game:{password}@{host}:{port}/postgres?hostaddr=127.0.0.1&sslrootcert={folder}/{root}.pem"
        );
        let rows = connect(&url).query("SELECT ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid()", &[]);
        rows.map(|rows| rows[0].get::<_, bool>(0)).map_err(|error| error.to_string())
    };
    assert_eq!(is_encrypted(PASSWORD, "localhost", "root"), Ok(true));
    assert!(is_encrypted(PASSWORD, "localhost", "other").unwrap_err().contains("invalid peer certificate"));
    assert!(is_encrypted(PASSWORD, "127.0.0.1", "root").unwrap_err().contains("not valid for name"));
    let error = is_encrypted("letmein", "localhost", "root").unwrap_err();
    assert!(error.contains("password authentication failed") && !error.contains("letmein"), "{error}");
}

/// The commands are those of "Creating Certificates" in PostgreSQL's manual.
#[test]
fn the_certificates_of_postgresqls_manual_are_accepted_or_explained() {
    let self_signed = "req -new -x509 -days 365 -nodes -text -out server.crt -keyout key.pem -subj /CN=localhost";
    let by_authority = [
        "req -new -x509 -nodes -out root.crt -keyout root.key -subj /CN=root",
        "req -new -nodes -text -out server.csr -keyout key.pem -subj /CN=localhost",
        "x509 -req -in server.csr -text -days 365 -CA root.crt -CAkey root.key -CAcreateserial -out server.crt",
    ];
    let start = |commands: &[&str]| {
        let folder = tempfile::tempdir().unwrap();
        for command in commands {
            let output = Command::new("openssl").args(command.split(' ')).current_dir(&folder).output().unwrap();
            assert!(output.status.success(), "{output:?}");
        }
        Postgres::start_in(folder, &["--ssl=on", "--ssl-key-file=../key.pem", "--ssl-cert-file=../server.crt"])
    };
    let refusal = |postgres: &Postgres, host: &str, root: &str| {
        let root = if root == "system" { root.into() } else { postgres.folder.path().join(root) };
        let (port, root) = (postgres.port, root.display());
        let url = format!("postgres://game:{PASSWORD}@{host}:{port}/postgres?hostaddr=127.0.0.1&sslrootcert={root}");
        connect(&url).query("SELECT", &[]).err().map(|error| error.to_string()).unwrap_or_default()
    };
    let postgres = start(&[self_signed, by_authority[0]]);
    assert_eq!(refusal(&postgres, "localhost", "server.crt"), "");
    assert!(refusal(&postgres, "127.0.0.1", "server.crt").contains("It is for CN=localhost"));
    for root in ["root.crt", "system"] {
        assert!(refusal(&postgres, "localhost", root).contains("It is self-signed"));
    }
    assert!(refusal(&start(&by_authority), "localhost", "root.crt").contains("It has no subjectAltName"));
}

#[test]
fn a_schema_that_an_administrator_made_needs_no_right_to_make_one() {
    let postgres = Postgres::start();
    postgres.run(&format!("CREATE ROLE limited LOGIN PASSWORD '{PASSWORD}'"));
    let mut database = connect(&postgres.url().replace("game:", "limited:"));
    assert!(database.migrate().unwrap_err().to_string().contains("permission denied"));
    postgres.run("CREATE SCHEMA tickshard AUTHORIZATION limited");
    database.migrate().unwrap();
    assert_eq!(postgres.run("SELECT FROM tickshard.slots"), usize::from(crate::placement::SLOTS));
}

#[test]
fn nodes_that_start_together_make_one_schema_and_refuse_a_later_one() {
    let postgres = Postgres::start();
    let keys = thread::scope(|scope| {
        [(); 4].map(|()| scope.spawn(|| postgres.migrated().placement_key().unwrap())).map(|node| node.join().unwrap())
    });
    assert_eq!(keys, [keys[0]; 4]);
    assert_eq!(postgres.run("SELECT FROM tickshard.slots"), usize::from(crate::placement::SLOTS));
    postgres.run("UPDATE tickshard.cluster SET schema_version = 1000");
    assert!(matches!(postgres.connect().migrate(), Err(DatabaseError::LaterSchema(1000))));
}

#[test]
fn a_backup_is_restored_wholly_or_not_at_all() {
    let (postgres, dir, mut backup) = (Postgres::start(), tempfile::tempdir().unwrap(), Vec::new());
    let (store, secret) = (Store::open(dir.path()).unwrap(), store::token_secret(dir.path()).unwrap());
    let large = "x".repeat(5 << 20);
    let waking = Change::Put { key: key(2), value: Vec::new(), wake_ms: Some(5) };
    store.call(Request::Commit(vec![put(1, &large), waking])).unwrap();
    store.backup(&mut backup).unwrap();

    assert!(matches!(restore(&postgres.url(), &backup[..backup.len() - 1]), Err(DatabaseError::Backup(_))));
    assert_eq!(postgres.run("SELECT FROM tickshard.records"), 0);
    assert_eq!(restore(&postgres.url(), &backup[..]).unwrap(), Some(secret));
    assert!(matches!(restore(&postgres.url(), &backup[..]), Err(DatabaseError::NotEmpty)));

    let mut database = postgres.connect();
    assert_eq!(database.placement_key().unwrap(), store.placement_key());
    assert!(
        database.load(&[key(1), key(2), key(3)]).unwrap() == [Ok(Some(large.into())), Ok(Some(Vec::new())), Ok(None)]
    );
    assert_eq!(database.due(Space::Room, &[1, 2], 0..u64::MAX).unwrap(), [(key(2), 5)]);
    postgres.run("UPDATE tickshard.records SET value = NULL");
    assert_eq!(database.load(&[key(1)]).unwrap(), [Err(store::LoadError)]);
}
