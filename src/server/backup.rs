//! The `backup` and `restore` commands.

use std::fs::{self, File};
use std::io::{self, BufWriter, Seek, Write};
use std::path::Path;
use std::time::Duration;

use super::Error;
use super::config::Config;
use crate::admin::Contact;
use crate::store::{self, Contents, Store, StoreError};

/// For a running server to begin its answer.
const ANSWER_TIMEOUT: Duration = Duration::from_secs(60);

/// The backup is written to a private draft beside `file`, read back, and only then given its name.
pub(crate) fn backup(file: &Path, config @ Config { data_dir, cluster, .. }: &Config) -> Result<(), Error> {
    if cluster.url.is_some() {
        return Err(StoreError::Remote.into());
    }
    require_store(data_dir)?;
    let cannot_write = |error: io::Error| format!("cannot write {}: {error}", file.display());
    if fs::symlink_metadata(file).is_ok_and(|old| !old.is_file()) {
        return Err(format!("{} is not a plain file. Give the name of the file to write", file.display()).into());
    }
    let path = std::path::absolute(file).map_err(cannot_write)?;
    let folder = path.parent().unwrap_or(&path);
    if folder.canonicalize().map_err(cannot_write)?.starts_with(data_dir.canonicalize()?) {
        return Err(format!("{} is inside the data directory. Keep backups elsewhere", file.display()).into());
    }
    let mut draft = tempfile::Builder::new().prefix(".tickshard-backup-").tempfile_in(folder).map_err(cannot_write)?;

    let mut out = BufWriter::new(draft.as_file_mut());
    if Store::is_in_use(data_dir)? {
        download(data_dir, &mut out)?;
    } else {
        config.check_owner()?;
        Store::open(data_dir)?.backup(&mut out)?;
    }
    let written = out.into_inner().map_err(|error| cannot_write(error.into_error()))?;
    written.sync_all().and_then(|()| written.rewind()).map_err(cannot_write)?;
    let contents = store::verify(written)?;
    draft.persist(&path).map_err(|failure| cannot_write(failure.error))?;
    File::open(folder).and_then(|folder| folder.sync_all()).map_err(cannot_write)?;
    println!("{} holds {}", file.display(), describe(&contents));
    Ok(())
}

pub(super) fn require_store(data_dir: &Path) -> Result<(), Error> {
    if !Store::exists_in(data_dir)? {
        let dir = data_dir.display();
        return Err(format!("there is no store in {dir}. Give the --config or --data-dir that the server has").into());
    }
    Ok(())
}

/// Asks the server that runs in `data_dir` for a backup.
pub(super) fn download(data_dir: &Path, out: &mut impl Write) -> Result<(), Error> {
    let Contact { address, key } = Contact::read(data_dir)
        .map_err(|error| format!("cannot find the server that uses {}: {error}", data_dir.display()))?;
    let config = ureq::Agent::config_builder().proxy(None).max_redirects(0).http_status_as_error(false);
    let agent: ureq::Agent = config.timeout_recv_response(Some(ANSWER_TIMEOUT)).build().into();
    let request = agent.post(format!("http://{address}/api/backup")).header("authorization", format!("Bearer {key}"));
    let mut response =
        request.send_empty().map_err(|error| format!("cannot reach the server at {address}: {error}"))?;
    if !response.status().is_success() {
        let answer: serde_json::Value = serde_json::from_reader(response.body_mut().as_reader()).unwrap_or_default();
        let why = answer["error"].as_str().map_or_else(|| response.status().to_string(), Into::into);
        return Err(format!("the server at {address} refused: {why}").into());
    }
    io::copy(&mut response.body_mut().as_reader(), out).map_err(|error| format!("the backup broke off: {error}"))?;
    Ok(())
}

pub(crate) fn restore(file: &Path, config @ Config { data_dir, .. }: &Config) -> Result<(), Error> {
    let input = File::open(file).map_err(|error| format!("cannot read {}: {error}", file.display()))?;
    if let Some(url) = &config.cluster.url {
        return super::cluster::restore(url, input);
    }
    config.check_owner()?;
    store::restore(data_dir, input)?;
    println!("restored {} to {}", file.display(), data_dir.display());
    Ok(())
}

fn describe(Contents { rooms, lobbies, damaged }: &Contents) -> String {
    let some = |count: &u64, noun| format!("{count} {noun}{}", if *count == 1 { "" } else { "s" });
    let damage = (*damaged > 0).then(|| format!(". Damaged in the store already: {}", some(damaged, "record")));
    format!(
        "{}, {} and all match results{}",
        some(rooms, "room"),
        some(lobbies, "relay room"),
        damage.unwrap_or_default()
    )
}
