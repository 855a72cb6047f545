//! The `dev` command: a server that follows every save of a TypeScript game's files, and tells its pages what is wrong.

mod watch;

use std::path::Path;
use std::sync::mpsc::{self, RecvTimeoutError, SyncSender};
use std::sync::{Arc, Mutex};
use std::time::Duration;
use std::{io, thread};

use serde::Serialize;
use uuid::Uuid;

use self::watch::Watch;
pub(super) use self::watch::files_under;
use super::config::{Config, Options};
use super::rooms::Folder;
use super::serve::{STACK_BYTES, serve};
use super::{Error, Server, types};
use crate::admin::Cores;
use crate::front::pages::Pages;
use crate::host::stats::RecentFault;
use crate::shard::node::Node;

const LOOK_EVERY: Duration = Duration::from_millis(100);
const MAX_CHANGES: usize = 256;

/// What `page.js` asks for several times a second.
#[derive(Default, Serialize)]
struct Status {
    /// Differs after a restart.
    run: Uuid,
    /// The latest changes in the page's folder.
    changes: Vec<Change>,
    /// Why the rooms or a page's script do not load.
    errors: Vec<String>,
    /// The last hook that has failed since the rooms were loaded.
    fault: Option<RecentFault>,
}

#[derive(Serialize)]
struct Change {
    /// Counts from 1.
    number: u64,
    /// From the page's folder.
    path: String,
    /// The rooms import it too.
    shared: bool,
}

#[derive(Default)]
pub(super) struct Dev(Arc<Mutex<Status>>);

pub(super) fn run(options: Options, mut server: Server) -> Result<(), Error> {
    server.games.retain(|kind| !kind.is_demo);
    let dev = Dev::default();
    (server.is_demo, server.pages, server.dev) = (false, dev.pages(), Some(dev));
    let config = Config::from_options(options.for_game_folder()?, &mut server)?;
    if Path::new("types/room").is_dir() {
        types::write_all(Path::new("types")).map_err(|error| format!("cannot update ./types: {error}"))?;
    }
    serve(server, config)
}

impl Dev {
    fn pages(&self) -> Pages {
        let (mut pages, status) = (Pages::default(), self.0.clone());
        pages.add_playground();
        status.lock().expect("nothing panics with it").run = Uuid::new_v4();
        pages.add("dev/page.js", include_bytes!("page.js"));
        pages.html_suffix = "<script type=\"module\" src=\"/dev/page.js\"></script>\n";
        pages.generated = Some(Arc::new(move |path| {
            (path == "/dev/status.json").then(|| serde_json::to_vec(&*status.lock().ok()?).ok())?
        }));
        pages
    }

    /// Like [`Folder::reload_on_request`], and also whenever a file changes.
    pub(super) fn follow(self, mut rooms: Folder, page: Option<&Path>, node: Arc<Node>) -> io::Result<SyncSender<()>> {
        let (ask, requests) = mpsc::sync_channel(1);
        let page = page.map(Path::canonicalize).transpose()?;
        let folders: Vec<_> = [rooms.path.canonicalize()?].into_iter().chain(page.clone()).collect();
        let (mut watch, cores) = (Watch::new(folders.clone(), &rooms.files), Cores::new(&node.mailboxes));
        let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build()?;
        let work = move || {
            let (mut rooms_error, mut loaded_ms) = (None, 0);
            loop {
                let is_asked = match requests.recv_timeout(LOOK_EVERY) {
                    Err(RecvTimeoutError::Disconnected) => return,
                    asked => asked.is_ok(),
                };
                let changed = watch.changes(&rooms.files);
                let is_for_rooms =
                    |file: &&_| rooms.files.contains(file) || !page.iter().any(|page| file.starts_with(page));
                let shared: Vec<_> = changed.iter().filter(is_for_rooms).collect();
                if is_asked || !shared.is_empty() || (rooms_error.is_some() && !changed.is_empty()) {
                    rooms_error = rooms.reload(&node).err();
                    loaded_ms = node.clock.now_ms();
                }
                let reports = runtime.block_on(cores.reports()).into_iter().flatten();
                let fault = reports.flat_map(|report| report.host.stats.faults).max_by_key(|fault| fault.last_ms);

                let mut status = self.0.lock().expect("nothing panics with it");
                status.fault = fault.filter(|fault| fault.last_ms > loaded_ms);
                status.errors = rooms_error
                    .iter()
                    .chain(watch.syntax_errors().filter(|_| rooms_error.is_none()))
                    .cloned()
                    .collect();
                for (file, path) in
                    changed.iter().filter_map(|file| Some((file, file.strip_prefix(page.as_ref()?).ok()?)))
                {
                    let number = status.changes.last().map_or(1, |last| last.number + 1);
                    status.changes.push(Change {
                        number,
                        path: path.to_string_lossy().into(),
                        shared: shared.contains(&file),
                    });
                }
                let surplus = status.changes.len().saturating_sub(MAX_CHANGES);
                status.changes.drain(..surplus);
            }
        };
        thread::Builder::new().name("rooms".into()).stack_size(STACK_BYTES).spawn(work).map(|_| ask)
    }
}
