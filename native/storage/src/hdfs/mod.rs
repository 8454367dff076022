//! HDFS through `hdfs-native`, with the deadlines and retries that it lacks.

mod cluster;
mod failure;
mod role;
mod token;
mod tree;
mod write;

use std::ops::Range;
use std::sync::Arc;
use std::time::{Duration, Instant};

use backon::{ExponentialBuilder, Retryable};
use bytes::Bytes;
use futures::future::BoxFuture;
use futures::stream::BoxStream;
use futures::{FutureExt, TryFutureExt, TryStreamExt};
use hdfs_native::HdfsError;
use hdfs_native::file::FileReader;
use icekeel_error::{Error, ErrorKind, Result};
use tokio::sync::RwLock;

pub use self::cluster::HdfsConfig;
use self::cluster::{Cluster, Connection};
use self::failure::classify;
pub use self::role::name_node_role;
pub use self::token::token_owner;
use crate::runtime::{retrying, within};
use crate::{FileAttributes, FileTree, ReadFile, Storage, StorageConfig, Timeout, whole_read};

/// HDFS's unit of checksums, of which every block size is a multiple.
const CHUNK_BYTES: usize = 512;
const AWAITING_REPORTS: ExponentialBuilder = ExponentialBuilder::new()
    .with_min_delay(Duration::from_millis(1))
    .with_max_delay(Duration::from_millis(200))
    .without_max_times();

pub(crate) fn connect(config: &StorageConfig) -> Result<Arc<dyn FileTree>> {
    let hdfs = config.hdfs.as_ref().ok_or_else(|| Error::internal("the plan names no HDFS cluster"))?;
    Ok(Arc::new(Hdfs {
        cluster: Cluster::shared(hdfs.with_limits(config.timeout, config.umask))?,
        timeout: config.timeout,
    }))
}

#[derive(Clone)]
struct Hdfs {
    cluster: Arc<Cluster>,
    timeout: Timeout,
}

impl Hdfs {
    async fn call<T>(&self, call: impl Future<Output = Result<T, HdfsError>>) -> Result<T> {
        within(self.timeout, call.map_err(classify)).await
    }

    async fn call_name_node<T>(
        &self,
        connection: &Connection,
        call: impl Future<Output = Result<T, HdfsError>>,
    ) -> Result<T> {
        let outcome = self.call(call).await;
        if outcome.as_ref().is_err_and(|error| error.kind() == ErrorKind::Timeout) {
            self.cluster.give_up(connection)?;
        }
        outcome
    }

    async fn locate(&self, path: &str) -> Result<FileReader> {
        let connection = self.cluster.connection();
        self.call_name_node(&connection, connection.client.read(path)).await
    }

    /// A NameNode may close a file before its DataNodes have reported the last block. Until they do, a reader's
    /// length leaves that block out, and so is a number of whole blocks. The file's status has the true length.
    async fn locate_whole(&self, path: &str) -> Result<FileReader> {
        let (start, Timeout { limit, setting }) = (Instant::now(), self.timeout);
        // It fails with `None` while the last block is missing.
        let attempt = || async move {
            let reader = retrying(|_| self.locate(path)).await?;
            let length = reader.file_length();
            let is_whole = !length.is_multiple_of(CHUNK_BYTES) || self.status(path).await?.length <= length;
            if is_whole { Ok(reader) } else { Err(None::<Error>) }
        };
        let located =
            attempt.retry(AWAITING_REPORTS).when(|error| error.is_none() && start.elapsed() <= limit);
        located.await.map_err(|error| {
            let cause = format!("the file's last block was not complete within {limit:?} ({setting})");
            error.unwrap_or_else(|| Error::new(ErrorKind::Timeout, cause))
        })
    }
}

impl Storage for Hdfs {
    /// The client queues 100 packets of 64 KiB to send, and 100 more until they are acknowledged.
    fn put_buffer_bytes(&self) -> usize {
        200 * (64 << 10)
    }

    fn open<'a>(&'a self, path: &'a str) -> BoxFuture<'a, Result<Arc<dyn ReadFile>>> {
        async move {
            let reader = self.locate_whole(path).await?;
            let size = reader.file_length() as u64;
            let file =
                HdfsFile { hdfs: self.clone(), path: path.to_owned(), size, reader: RwLock::new(reader) };
            Ok(Arc::new(file) as Arc<dyn ReadFile>)
        }
        .boxed()
    }

    /// Makes one attempt. The client cannot write around a dead DataNode, so a second one would fail
    /// too; the caller still holds the bytes and sends them another way.
    fn put<'a>(
        &'a self,
        path: &'a str,
        attributes: FileAttributes,
        content: BoxStream<'static, Result<Bytes>>,
    ) -> BoxFuture<'a, Result<()>> {
        self.write(path, attributes, content).boxed()
    }
}

struct HdfsFile {
    hdfs: Hdfs,
    path: String,
    size: u64,
    reader: RwLock<FileReader>,
}

impl HdfsFile {
    async fn read_once(&self, range: Range<u64>, relocate: bool) -> Result<Bytes> {
        if relocate {
            // A reader never refreshes its block locations, tokens or list of dead DataNodes.
            let reader = self.hdfs.locate(&self.path).await?;
            if reader.file_length() as u64 != self.size {
                return Err(Error::corrupt("the file changed while it was being read"));
            }
            *self.reader.write().await = reader;
        }
        let length = (range.end - range.start) as usize;
        let mut packets = self.reader.read().await.read_range_stream(range.start as usize, length);
        let mut bytes = Vec::with_capacity(length);
        while let Some(packet) = self.hdfs.call(packets.try_next()).await? {
            bytes.extend_from_slice(&packet);
        }
        whole_read(bytes, length, "HDFS")
    }
}

impl ReadFile for HdfsFile {
    fn size(&self) -> u64 {
        self.size
    }

    fn read(&self, range: Range<u64>) -> BoxFuture<'_, Result<Bytes>> {
        retrying(move |is_retry| self.read_once(range.clone(), is_retry)).boxed()
    }
}
