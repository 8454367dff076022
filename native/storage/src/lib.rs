//! Moves bytes to and from files, on Tokio, behind one trait.

mod bridge;
mod hdfs;
mod hdfs_cluster;
mod local;
mod route;
mod runtime;
mod s3;
mod spool;
mod upload;

use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use futures::future::BoxFuture;
use futures::stream::BoxStream;
use icekeel_error::{Error, Result};

pub use bridge::{Bridge, ForeignFile, ForeignFiles};
pub use hdfs_cluster::HdfsConfig;
pub use route::{Direct, Location, RoutedFile, Store, Traffic};
pub use runtime::{Interrupt, Pending, TaskIo, repeat_while};
pub use s3::S3Config;
pub use spool::Spool;
pub use upload::Upload;

pub trait Storage: Send + Sync {
    fn open<'a>(&'a self, path: &'a str) -> BoxFuture<'a, Result<Arc<dyn ReadFile>>>;

    /// Creates a file that must not exist yet, with its parents. On failure it removes what it made,
    /// as far as storage still answers.
    fn put<'a>(
        &'a self,
        path: &'a str,
        attributes: FileAttributes,
        content: BoxStream<'static, Result<Bytes>>,
    ) -> BoxFuture<'a, Result<()>>;
}

pub trait ReadFile: Send + Sync {
    fn size(&self) -> u64;

    /// Returns exactly the bytes of `range`, which lies within the file.
    fn read(&self, range: Range<u64>) -> BoxFuture<'_, Result<Bytes>>;
}

#[derive(Clone, Copy, Debug)]
pub struct FileAttributes {
    pub mode: u32,
    pub replication: u32,
    pub block_size: u64,
}

#[derive(Clone)]
pub struct StorageConfig {
    pub hdfs: Option<HdfsConfig>,
    pub s3: Option<S3Config>,
    /// How long one call may go without progress.
    pub timeout: Duration,
}

type Connect = fn(&StorageConfig) -> Result<Arc<dyn Storage>>;

/// Every scheme here can be both read and written.
const ARMS: [(&str, Connect); 4] =
    [("file", local::connect), ("hdfs", hdfs::connect), ("s3", s3::connect), ("s3a", s3::connect)];

pub fn schemes() -> impl Iterator<Item = &'static str> {
    ARMS.iter().map(|(scheme, _)| *scheme)
}

pub fn connect(scheme: &str, config: &StorageConfig) -> Result<Arc<dyn Storage>> {
    match ARMS.iter().find(|(known, _)| *known == scheme) {
        Some((_, connect)) => connect(config),
        None => Err(Error::unsupported(format!("there is no native storage for the scheme {scheme}"))),
    }
}
