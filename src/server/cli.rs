//! The command line that every game's binary has.

use std::path::{Path, PathBuf};

use clap::{Args, CommandFactory, FromArgMatches, Parser, Subcommand};
use rustix::process::{DumpableBehavior, set_dumpable_behavior};

use super::config::{Config, Options};
use super::{Error, Server, backup, check_saves, import, preflight, serve, supervisor};
use crate::room::names::{is_display_name, is_player_id, is_word};
use crate::shard::node::wall_time;
use crate::store::{self, Store};
use crate::token::{Claims, GUEST_PREFIX, LOBBY_PREFIX};

const STORE_KEYS: &[&str] = &["data_dir", "cluster"];
const SAVES_KEYS: &[&str] = &["data_dir", "cluster", "rooms"];
const TOKEN_KEYS: &[&str] = &["data_dir", "cluster", "token_secret"];

/// A multiplayer room server. With no command, it serves.
#[derive(Parser)]
#[command(args_conflicts_with_subcommands = true)]
struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    options: Options,
}

#[derive(Subcommand)]
enum Command {
    /// Runs the server
    Serve(Options),
    /// Writes a small game to start from, in a new folder
    New(super::new::Options),
    /// Serves the TypeScript game in this folder, and follows every save of its files
    #[cfg(feature = "typescript")]
    Dev(Options),
    /// Runs the tests of a TypeScript game
    #[cfg(feature = "typescript")]
    Test(super::test::Options),
    /// Prints a join token
    Token(TokenOptions),
    /// Checks a config file, and names the key and the cause of any fault
    CheckConfig { file: PathBuf },
    /// Loads every saved room with this binary's games, changing nothing, and names those that fail
    CheckSaves(Options),
    /// Prints the TOML that matches a Signal Fish Server JSON config
    ImportConfig { file: PathBuf },
    /// Writes all of a running or stopped server's data to one file
    Backup(BackupOptions),
    /// Fills an empty data directory, or with --cluster an empty database, from a backup
    Restore(BackupOptions),
}

#[derive(Args)]
struct BackupOptions {
    file: PathBuf,
    #[command(flatten)]
    server: Options,
}

#[derive(Args)]
struct TokenOptions {
    /// The player's id
    player: String,
    /// The one room that it opens, as ROOM or GAME/ROOM [default: any]
    #[arg(long, value_name = "ID")]
    room: Option<String>,
    /// The player's display name
    #[arg(long)]
    name: Option<String>,
    /// How long it is valid
    #[arg(long, value_name = "SECONDS", default_value_t = 3_600)]
    lifetime: u32,
    #[command(flatten)]
    server: Options,
}

/// Has `--version` name the game's program, and tickshard after it.
fn parse(server: &Server) -> Cli {
    const OWN_VERSION: &str = env!("CARGO_PKG_VERSION");
    let program = std::env::args_os().next().unwrap_or_default();
    let name = Path::new(&program).file_name().unwrap_or_default().to_string_lossy().into_owned();
    let version = match server.version {
        Some(version) => format!("{version} (tickshard {OWN_VERSION})"),
        None if name == "tickshard" => OWN_VERSION.into(),
        None => format!("(tickshard {OWN_VERSION})"),
    };
    let matches = Cli::command().name(&*name.leak()).version(&*version.leak()).get_matches();
    Cli::from_arg_matches(&matches).unwrap_or_else(|error| error.exit())
}

pub(crate) fn run(mut server: Server) -> Result<(), Error> {
    let cli = parse(&server);
    forbid_core_dumps()?;
    match cli.command.unwrap_or(Command::Serve(cli.options)) {
        Command::Serve(options) => {
            let config = Config::from_options(options, &mut server)?;
            serve::serve(server, config)
        }
        Command::New(options) => super::new::run(options),
        #[cfg(feature = "typescript")]
        Command::Test(options) => super::test::run(options, server),
        #[cfg(feature = "typescript")]
        Command::Dev(options) => super::dev::run(options, server),
        Command::Backup(options) => backup::backup(&options.file, &Config::only(STORE_KEYS, options.server, &server)?),
        Command::Restore(options) => {
            backup::restore(&options.file, &Config::only(STORE_KEYS, options.server, &server)?)
        }
        Command::CheckSaves(options) => {
            let config = Config::only(SAVES_KEYS, options, &server)?;
            server.add_rooms(config.rooms.as_deref())?;
            check_saves::run(&config, &server)
        }
        Command::Token(options) => print_token(options, &server),
        Command::ImportConfig { file } => import::run(&file),
        Command::CheckConfig { file } => preflight::check_config(&file, &mut server),
    }
}

/// A core dump would hold the secrets. A limit on its size is not enough, since the kernel ignores that when it pipes
/// the dump to a handler. This would also blind a debugger, so it is left out if one has started the process.
fn forbid_core_dumps() -> Result<(), Error> {
    if !supervisor::is_traced() {
        set_dumpable_behavior(DumpableBehavior::NotDumpable)
            .map_err(|error| format!("cannot forbid core dumps: {error}"))?;
    }
    Ok(())
}

fn print_token(
    TokenOptions { player, room, name, lifetime, server }: TokenOptions,
    binary: &Server,
) -> Result<(), Error> {
    if !is_player_id(&player) {
        return Err("a player id is 1 to 128 ASCII characters with no spaces".into());
    }
    if let Some(prefix) = [GUEST_PREFIX, LOBBY_PREFIX].iter().find(|prefix| player.starts_with(**prefix)) {
        return Err(format!("player ids that begin with {prefix} are given out by the server").into());
    }
    if !room.iter().flat_map(|scope| scope.splitn(2, '/')).all(is_word) {
        return Err("--room is ROOM or GAME/ROOM, each 1 to 64 ASCII letters, digits, _ or -".into());
    }
    if !name.as_deref().is_none_or(is_display_name) {
        return Err("--name is 1 to 64 characters, none of them a control character".into());
    }
    let claims = Claims {
        player,
        expires_s: wall_time().as_secs() + u64::from(lifetime),
        name,
        scope: room,
        ..Claims::default()
    };
    let config = Config::only(TOKEN_KEYS, server, binary)?;
    if config.token_secret.is_none()
        && config.cluster.url.is_none()
        && store::read_token_secret(&config.data_dir)?.is_none()
    {
        // A server that had no other secret would have made one.
        if Store::exists_in(&config.data_dir)? {
            let advice = "Pass the server's --config, or set TICKSHARD_TOKEN_SECRET as it does";
            return Err(format!("the store in {} has no token secret. {advice}", config.data_dir.display()).into());
        }
        config.check_owner()?;
    }
    println!("{}", config.tokens()?.sign(&claims));
    Ok(())
}
