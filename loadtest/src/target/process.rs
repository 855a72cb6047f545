//! A local process, seen through /proc.

use std::net::{SocketAddr, UdpSocket};

use anyhow::{Context, Result};
use procfs::CurrentSI;
use procfs::net::{TcpNetEntry, TcpState};
use procfs::process::{FDTarget, Task, all_processes};
use rustix::process::Pid;
use rustix::thread::{CpuSet, sched_getaffinity, sched_setaffinity};

pub struct Process(procfs::process::Process);

#[derive(Clone, Copy)]
pub struct Usage {
    /// Of all its threads, in user and kernel mode.
    pub cpu_s: f64,
    pub resident_bytes: u64,
}

impl Process {
    pub fn with_id(pid: i32) -> Result<Self> {
        procfs::process::Process::new(pid).map(Self).with_context(|| format!("cannot read process {pid}"))
    }

    pub fn myself() -> Result<Self> {
        procfs::process::Process::myself().map(Self).context("cannot read /proc")
    }

    /// An error says why it is unknown.
    pub fn listening_on(address: SocketAddr) -> Result<Self, &'static str> {
        // Only this machine's own addresses can be bound.
        UdpSocket::bind((address.ip(), 0)).or(Err("it runs on another machine"))?;
        let sockets = [procfs::net::tcp(), procfs::net::tcp6()].into_iter().flatten().flatten();
        let listeners: Vec<_> = sockets
            .filter(|socket| socket.state == TcpState::Listen && socket.local_address.port() == address.port())
            .filter(|socket| socket.local_address.ip() == address.ip() || socket.local_address.ip().is_unspecified())
            .collect();
        let inodes: Vec<u64> = listeners.iter().map(|socket| socket.inode).collect();
        let listens = |process: &procfs::process::Process| {
            let mut files = process.fd().into_iter().flatten().flatten();
            files.any(|file| matches!(file.target, FDTarget::Socket(inode) if inodes.contains(&inode)))
        };
        let found = all_processes().into_iter().flatten().flatten().find(listens).map(Self);
        let found = found.or_else(|| Self::hidden_owner(listeners.first()?));
        found.ok_or("no process that this user may inspect listens on its port; name it with --pid")
    }

    /// A tickshard shows its descriptors only to root, so it is known by its user and its threads. Among several,
    /// only a command line that names the port tells which.
    fn hidden_owner(listener: &TcpNetEntry) -> Option<Self> {
        let hidden = all_processes().ok()?.flatten().filter(|process| {
            process.fd().is_err() && process.status().is_ok_and(|status| status.euid == listener.uid)
        });
        let mut servers: Vec<_> = hidden.map(Self).filter(|process| process.shards().next().is_some()).collect();
        if servers.len() > 1 {
            let port = format!(":{}", listener.local_address.port());
            servers.retain(|server| server.0.cmdline().unwrap_or_default().iter().any(|word| word.ends_with(&port)));
        }
        servers.pop().filter(|_| servers.is_empty())
    }

    fn shards(&self) -> impl Iterator<Item = Task> {
        let threads = self.0.tasks().into_iter().flatten().flatten();
        threads.filter(|thread| thread.stat().is_ok_and(|stat| stat.comm.starts_with("shard-")))
    }

    pub fn describe(&self) -> String {
        let name = self.0.stat().map(|stat| stat.comm).unwrap_or_default();
        format!("{}, pid {}", name.escape_debug(), self.0.pid)
    }

    /// `None` once it has ended.
    pub fn usage(&self) -> Option<Usage> {
        let stat = self.0.stat().ok().filter(|stat| stat.state != 'Z')?;
        Some(Usage {
            cpu_s: (stat.utime + stat.stime) as f64 / procfs::ticks_per_second() as f64,
            resident_bytes: self.0.statm().ok()?.resident * procfs::page_size(),
        })
    }

    /// The CPUs that its shards run on, or for another server, those that it may use.
    pub fn cpus(&self) -> Vec<usize> {
        let mut cpus: Vec<usize> = self.shards().flat_map(|thread| cpus_of(thread.tid)).collect();
        cpus.sort_unstable();
        cpus.dedup();
        if cpus.is_empty() { cpus_of(self.0.pid) } else { cpus }
    }
}

/// Thread 0 is the calling one.
pub fn cpus_of(thread: i32) -> Vec<usize> {
    let allowed = sched_getaffinity(Pid::from_raw(thread)).unwrap_or_default();
    (0..CpuSet::MAX_CPU).filter(|&cpu| allowed.is_set(cpu)).collect()
}

/// The time that these CPUs have spent on any process, or lost to another virtual machine.
pub fn busy_s(cpus: &[usize]) -> Option<f64> {
    let all = procfs::KernelStats::current().ok()?.cpu_time;
    let busy = |time: &procfs::CpuTime| time.user + time.nice + time.system + time.steal.unwrap_or(0);
    let ticks: u64 = cpus.iter().map(|&cpu| all.get(cpu).map(busy)).sum::<Option<_>>()?;
    Some(ticks as f64 / procfs::ticks_per_second() as f64)
}

/// Holds for the calling thread, and for the threads and processes that it starts from now on.
pub fn pin(cpus: &[usize]) -> Result<()> {
    let mut set = CpuSet::new();
    cpus.iter().for_each(|&cpu| set.set(cpu));
    sched_setaffinity(None, &set).with_context(|| format!("cannot move to CPUs {cpus:?}"))
}
