//! `check-config`: all that start-up checks, short of taking the ports and the store from a server that is running.

use std::net::{SocketAddr, TcpListener};
use std::path::Path;

use rustix::fs::{Access, access};

use super::config::{Config, Options};
use super::{Error, Server};
use crate::net;

pub(crate) fn check_config(file: &Path, server: &mut Server) -> Result<(), Error> {
    let config = Config::from_options(Options::of_file(file), server)?;
    let data_dir = std::path::absolute(&config.data_dir).map_err(|error| format!("data_dir: {error}"))?;
    let nearest = data_dir.ancestors().find(|dir| dir.exists()).unwrap_or(&data_dir);
    if !nearest.is_dir() || access(nearest, Access::WRITE_OK | Access::EXEC_OK).is_err() {
        return Err(format!("data_dir: {} is not a directory that this user can write in", nearest.display()).into());
    }
    let mut addresses = vec![("listen", config.listen), ("admin_listen", config.admin_listen)];
    if config.cluster.url.is_some() {
        config.tokens()?;
        addresses.push(("cluster.listen", config.cluster.address()?));
    }
    for (key, address) in addresses {
        TcpListener::bind(SocketAddr::new(address.ip(), 0))
            .map_err(|error| format!("{key}: {}", net::NetError::Listen(address, error)))?;
    }
    let choice = config.io.choose()?;
    config.warnings.iter().for_each(|warning| eprintln!("warning: {warning}"));
    println!("{} is valid", file.display());
    if choice.io != config.io {
        println!("{choice}");
    }
    Ok(())
}
