//! HDFS through `hdfs-native`, with the deadlines and retries that it lacks.

use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use futures::future::BoxFuture;
use futures::stream::BoxStream;
use futures::{FutureExt, TryFutureExt, TryStreamExt};
use hdfs_native::file::{FileReader, FileWriter};
use hdfs_native::{HdfsError, WriteOptions};
use icekeel_error::{Error, ErrorKind, Result};
use tokio::sync::RwLock;

use crate::hdfs_cluster::{Cluster, Connection, classify};
use crate::runtime::{retrying, within};
use crate::{FileAttributes, ReadFile, Storage, StorageConfig};

pub(crate) fn connect(config: &StorageConfig) -> Result<Arc<dyn Storage>> {
    let hdfs = config.hdfs.as_ref().ok_or_else(|| Error::internal("the plan names no HDFS cluster"))?;
    Ok(Arc::new(Hdfs { cluster: Cluster::shared(hdfs)?, timeout: config.timeout }))
}

#[derive(Clone)]
struct Hdfs {
    cluster: Arc<Cluster>,
    timeout: Duration,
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

    async fn fill(
        &self,
        mut writer: FileWriter,
        mut content: BoxStream<'static, Result<Bytes>>,
    ) -> Result<()> {
        while let Some(piece) = content.try_next().await? {
            self.call(writer.write_bytes(piece)).await?;
        }
        self.call(writer.close()).await
    }
}

impl Storage for Hdfs {
    fn open<'a>(&'a self, path: &'a str) -> BoxFuture<'a, Result<Arc<dyn ReadFile>>> {
        async move {
            let reader = retrying(|_| self.locate(path)).await?;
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
        async move {
            let options = WriteOptions::default()
                .permission(attributes.mode)
                .replication(attributes.replication)
                .block_size(attributes.block_size);
            let connection = self.cluster.connection();
            let writer = self.call_name_node(&connection, connection.client.create(path, options)).await?;
            let filled = self.fill(writer, content).await;
            if filled.is_err() {
                // The first failure is the one to report.
                let _ = self.call_name_node(&connection, connection.client.delete(path, false)).await;
            }
            filled
        }
        .boxed()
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
        if bytes.len() != length {
            return Err(Error::new(
                ErrorKind::Io,
                format!("HDFS returned {} of {length} bytes", bytes.len()),
            ));
        }
        Ok(bytes.into())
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
