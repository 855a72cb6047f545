use std::io::{BufRead, BufReader, Read};
use std::net::{SocketAddr, TcpListener};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStderr, Command, Stdio};
use std::time::{Duration, Instant};
use std::{env, fs, thread};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;
use tempfile::TempDir;

const TESTER: &str = env!("CARGO_BIN_EXE_tickshard-loadtest");
pub const SECRET_VARIABLE: &str = "TICKSHARD_TOKEN_SECRET";
/// A short run, with a goal that any machine meets.
pub const EASY: &str = "--ramp-up 0 --warm-up 0 --duration 2 --timeout 60 --latency 50000 --json -";

/// A scenario of which the game's rules refuse nine commands in ten.
pub const MOSTLY_REFUSED: &str = r#"
    game = "tic-tac-toe"
    players = 8
    room_size = 2
    rate = 15
    command = [{ data = { type = "name", name = "Ann" } }, { weight = 9, data = { type = "play", cell = 9 } }]
"#;

/// `cargo test --workspace` builds it beside the tester.
pub fn server_binary() -> PathBuf {
    let path = Path::new(TESTER).with_file_name("tickshard");
    assert!(path.exists(), "{} is missing: run `cargo test --workspace`", path.display());
    path
}

/// A process that ends with its test.
struct Guard(Child);

impl Guard {
    fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.0), signal).unwrap();
    }
}

impl Drop for Guard {
    fn drop(&mut self) {
        _ = self.0.kill();
        _ = self.0.wait();
    }
}

pub struct Server {
    process: Guard,
    pub address: SocketAddr,
    pub dir: TempDir,
}

impl Server {
    pub fn start(secret: Option<&str>) -> Self {
        Self::with_variables(secret.map(|secret| (SECRET_VARIABLE, secret)))
    }

    pub fn with_variables<'a>(variables: impl IntoIterator<Item = (&'a str, &'a str)>) -> Self {
        let dir = TempDir::new().unwrap();
        let [address, admin] =
            ["127.0.0.1:0"; 2].map(|any| TcpListener::bind(any).unwrap()).map(|it| it.local_addr().unwrap());
        let mut command = Command::new(server_binary());
        command.args(["--listen", &address.to_string(), "--admin-listen", &admin.to_string(), "--cores", "2"]);
        command.arg("--data-dir").arg(dir.path()).env_remove(SECRET_VARIABLE).stderr(Stdio::null());
        let process = Guard(command.envs(variables).spawn().unwrap());
        let agent = ureq::Agent::from(ureq::Agent::config_builder().proxy(None).build());
        let began = Instant::now();
        while agent.get(format!("http://{admin}/metrics")).call().is_err() {
            assert!(began.elapsed() < Duration::from_secs(60), "the server did not start");
            thread::sleep(Duration::from_millis(20));
        }
        Self { process, address, dir }
    }

    pub fn signal(&self, signal: Signal) {
        self.process.signal(signal);
    }

    pub fn pid(&self) -> u32 {
        self.process.0.id()
    }
}

/// The tester's command line. It works in a folder of its own, which is also its TMPDIR.
pub struct Tester {
    pub command: Command,
    dir: TempDir,
}

pub fn tester(arguments: &str) -> Tester {
    let (mut command, dir) = (Command::new(TESTER), TempDir::new().unwrap());
    command.args(arguments.split_whitespace()).env_remove(SECRET_VARIABLE).env("TMPDIR", dir.path());
    command.current_dir(dir.path()).stdout(Stdio::piped()).stderr(Stdio::piped());
    Tester { command, dir }
}

impl Tester {
    pub fn file(self, name: &str, text: &str) -> Self {
        fs::write(self.dir.path().join(name), text).unwrap();
        self
    }

    /// Has the server that the tester starts refuse relay rooms past this many.
    pub fn with_room_limit(mut self, rooms: usize) -> Self {
        self.command.env("TICKSHARD_RELAY__OPEN", "true").env("TICKSHARD_RELAY__LIMITS__ROOMS", rooms.to_string());
        self
    }

    pub fn own_server(mut self) -> Running {
        self.command.arg("--server").arg(server_binary()).args(["--cores", "1"]);
        self.start()
    }

    pub fn against(mut self, address: SocketAddr) -> Running {
        self.command.arg(format!("--url=ws://{address}"));
        self.start()
    }

    pub fn start(mut self) -> Running {
        let mut process = Guard(self.command.spawn().unwrap());
        Running { progress: BufReader::new(process.0.stderr.take().unwrap()), process, dir: self.dir }
    }
}

pub struct Running {
    process: Guard,
    progress: BufReader<ChildStderr>,
    dir: TempDir,
}

impl Running {
    pub fn until_measuring(self) -> Self {
        self.until_it_says("measuring")
    }

    pub fn until_it_says(mut self, words: &str) -> Self {
        assert!((&mut self.progress).lines().any(|line| line.unwrap().contains(words)), "it never said {words:?}");
        self
    }

    pub fn signal(&self, signal: Signal) {
        self.process.signal(signal);
    }

    #[track_caller]
    pub fn exits_with(mut self, code: i32) -> Finished {
        let (mut out, mut err) = (String::new(), String::new());
        self.process.0.stdout.take().unwrap().read_to_string(&mut out).unwrap();
        self.progress.read_to_string(&mut err).unwrap();
        assert_eq!(self.process.0.wait().unwrap().code(), Some(code), "{err}\n{out}");
        Finished { json: serde_json::from_str(&out).unwrap_or_default(), out, err, dir: self.dir }
    }
}

pub struct Finished {
    pub json: Value,
    pub out: String,
    pub err: String,
    pub dir: TempDir,
}

impl Finished {
    pub fn file(&self, name: &str) -> String {
        fs::read_to_string(self.dir.path().join(name)).unwrap()
    }

    #[track_caller]
    pub fn number(&self, pointer: &str) -> f64 {
        self.json.pointer(pointer).and_then(Value::as_f64).unwrap_or_else(|| panic!("no {pointer} in {}", self.out))
    }

    #[track_caller]
    pub fn assert_says(&self, words: &str) {
        assert!(self.out.contains(words) || self.err.contains(words), "no {words:?} in\n{}\n{}", self.err, self.out);
    }
}
