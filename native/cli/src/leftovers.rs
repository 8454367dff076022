//! Removes the rows that a query has spilled and its unfinished output, however it ends.

use std::fs;
use std::io::{self, ErrorKind};
use std::path::PathBuf;

use icekeel_table::Session;
use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::iterator::Signals;
use signal_hook::low_level::emulate_default_handler;

/// DataFusion removes spills only once its last task has ended, and the process does not wait for that.
pub struct Leftovers(Session);

impl Leftovers {
    pub fn watch(session: Session, unfinished: Option<PathBuf>) -> io::Result<Self> {
        let (mut signals, watched) = (Signals::new([SIGINT, SIGTERM])?, Self(session.clone()));
        // The query's own thread may be stuck on a full pipe.
        std::thread::spawn(move || {
            for signal in signals.forever() {
                watched.remove_spills();
                let _ = unfinished.as_ref().map(fs::remove_file);
                let _ = emulate_default_handler(signal);
            }
        });
        Ok(Self(session))
    }

    fn remove_spills(&self) {
        for directory in self.0.spill_directories() {
            // Tasks go on adding files until the directory is gone.
            while fs::remove_dir_all(&directory)
                .is_err_and(|error| error.kind() == ErrorKind::DirectoryNotEmpty)
            {}
        }
    }
}

impl Drop for Leftovers {
    fn drop(&mut self) {
        self.remove_spills();
    }
}
