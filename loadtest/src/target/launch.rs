//! A server of our own, on loopback and a temporary data directory. Both go when this is dropped.

use std::ffi::OsString;
use std::fs::{self, File};
use std::net::{Ipv4Addr, SocketAddr, TcpListener};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};
use std::{env, thread};

use anyhow::{Context, Result, bail, ensure};
use tempfile::TempDir;

use super::identity::SECRET_VARIABLE;
use super::tls::Tls;
use super::{ADMIN_TOKEN_VARIABLE, Address};
use crate::interrupt::is_interrupted;

const START_TIMEOUT: Duration = Duration::from_secs(60);
const LOG_LINES_SHOWN: usize = 10;
const TLS_VARIABLES: [&str; 2] = ["TICKSHARD_TLS__CERTIFICATE_FILE", "TICKSHARD_TLS__KEY_FILE"];
const TMPFS_MAGIC: u64 = 0x0102_1994;

pub struct Launched {
    child: Child,
    dir: TempDir,
    pub address: Address,
    pub admin: Address,
    pub admin_token: String,
}

impl Launched {
    /// The server inherits the calling thread's CPUs.
    pub fn start(binary: &Path, cores: usize, secret: &str, uses_tls: bool, arguments: &[OsString]) -> Result<Self> {
        // /tmp is often in memory, where saving costs nothing.
        let parent = env::var_os("TMPDIR").map_or_else(|| PathBuf::from("/var/tmp"), PathBuf::from);
        let dir = TempDir::with_prefix_in("tickshard-loadtest-", parent)
            .context("cannot make a data directory: set TMPDIR to a folder on the disk to be tested")?;
        let log = File::create(dir.path().join("log"))?;
        let (address, admin) = free_addresses()?;
        let admin_token = uuid::Uuid::new_v4().to_string();
        let certificate = uses_tls.then(|| dir.path().join("certificate.pem"));
        let tls = certificate.as_deref().map(Tls::make_certificate).transpose()?;
        let child = Command::new(binary)
            .args(["serve", "--listen", &address.to_string(), "--admin-listen", &admin.to_string()])
            .args(["--cores", &cores.to_string(), "--data-dir"])
            .arg(dir.path().join("data"))
            .args(arguments)
            .env(SECRET_VARIABLE, secret)
            .env(ADMIN_TOKEN_VARIABLE, &admin_token)
            .envs(certificate.iter().flat_map(|file| TLS_VARIABLES.map(|name| (name, file))))
            .stdin(Stdio::null())
            .stdout(log.try_clone()?)
            .stderr(log)
            // Ctrl-C is for us: the server must outlive the bots.
            .process_group(0)
            .spawn()
            .with_context(|| format!("cannot start {}", binary.display()))?;
        let (address, admin) = (Address::loopback(address, tls), Address::loopback(admin, None));
        let mut server = Self { child, dir, address, admin, admin_token };
        server.wait_until_ready()?;
        Ok(server)
    }

    fn wait_until_ready(&mut self) -> Result<()> {
        let (began, agent) = (Instant::now(), self.address.http_agent(Duration::from_secs(1)));
        while agent.get(self.address.url("http", "/readyz")).call().is_err() {
            if let Some(status) = self.child.try_wait()? {
                bail!("the server ended with {status}\n{}", self.last_words());
            }
            ensure!(!is_interrupted(), "interrupted");
            ensure!(began.elapsed() < START_TIMEOUT, "the server did not get ready\n{}", self.last_words());
            thread::sleep(Duration::from_millis(20));
        }
        Ok(())
    }

    pub fn pid(&self) -> i32 {
        self.child.id().cast_signed()
    }

    pub fn saves_to_memory(&self) -> bool {
        rustix::fs::statfs(self.dir.path()).is_ok_and(|found| found.f_type as u64 == TMPFS_MAGIC)
    }

    pub fn last_words(&self) -> String {
        let log = fs::read(self.dir.path().join("log")).unwrap_or_default();
        let log = String::from_utf8_lossy(&log);
        let lines: Vec<&str> = log.lines().collect();
        lines[lines.len().saturating_sub(LOG_LINES_SHOWN)..].join("\n")
    }
}

/// Both are held at once, so that they differ.
fn free_addresses() -> Result<(SocketAddr, SocketAddr)> {
    let listen = || TcpListener::bind((Ipv4Addr::LOCALHOST, 0));
    let (first, second) = (listen()?, listen()?);
    Ok((first.local_addr()?, second.local_addr()?))
}

impl Drop for Launched {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }
}
