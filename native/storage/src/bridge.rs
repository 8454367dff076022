//! Reads files through the program that hosts the library, for what only it can open.

use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use futures::FutureExt;
use futures::future::BoxFuture;
use icekeel_error::{Error, ErrorKind, Result};

use crate::ReadFile;
use crate::runtime::{RUNTIME, blocking};

/// The host's file access. Calls may block, and come from several threads at once.
pub trait ForeignFiles: Send + Sync {
    fn open(&self, uri: &str) -> Result<Box<dyn ForeignFile>>;

    /// Reports that the host did what the store with this number had failed to do.
    fn note_setback(&self, store: usize, error: &Error);
}

/// Dropping it closes it, which may block.
pub trait ForeignFile: Send + Sync {
    fn size(&self) -> u64;

    fn read(&self, offset: u64, into: &mut [u8]) -> Result<()>;
}

#[derive(Clone)]
pub struct Bridge {
    pub files: Arc<dyn ForeignFiles>,
    /// Covers the host's own retries, so it is far longer than a direct call's.
    pub timeout: Duration,
}

impl Bridge {
    pub(crate) async fn open(&self, uri: &str) -> Result<Arc<dyn ReadFile>> {
        let (files, uri) = (Arc::clone(&self.files), uri.to_owned());
        let file = self.call(move || Ok(ClosedInBackground(Some(files.open(&uri)?)))).await?;
        Ok(Arc::new(BridgedFile { bridge: self.clone(), file: Arc::new(file) }))
    }

    pub(crate) async fn note_setback(&self, store: usize, error: Error) -> Result<()> {
        let files = Arc::clone(&self.files);
        self.call(move || {
            files.note_setback(store, &error);
            Ok(())
        })
        .await
    }

    /// A call that is given up runs on, so it owns all that it touches.
    async fn call<T: Send + 'static>(&self, call: impl FnOnce() -> Result<T> + Send + 'static) -> Result<T> {
        tokio::time::timeout(self.timeout, blocking(call)).await.unwrap_or_else(|_| {
            Err(Error::new(
                ErrorKind::Timeout,
                format!(
                    "the table's FileIO did not answer within {:?} (spark.icekeel.storage.bridge.timeout)",
                    self.timeout
                ),
            ))
        })
    }
}

struct ClosedInBackground(Option<Box<dyn ForeignFile>>);

impl ClosedInBackground {
    fn get(&self) -> &dyn ForeignFile {
        self.0.as_deref().expect("only taken when dropped")
    }
}

impl Drop for ClosedInBackground {
    fn drop(&mut self) {
        let file = self.0.take();
        RUNTIME.spawn_blocking(move || drop(file));
    }
}

struct BridgedFile {
    bridge: Bridge,
    file: Arc<ClosedInBackground>,
}

impl ReadFile for BridgedFile {
    fn size(&self) -> u64 {
        self.file.get().size()
    }

    fn read(&self, range: Range<u64>) -> BoxFuture<'_, Result<Bytes>> {
        let file = Arc::clone(&self.file);
        let read = move || {
            let mut bytes = vec![0; (range.end - range.start) as usize];
            if !bytes.is_empty() {
                file.get().read(range.start, &mut bytes)?;
            }
            Ok(bytes.into())
        };
        self.bridge.call(read).boxed()
    }
}
