//! Moves bytes to and from files, on Tokio, behind one trait.

mod bridge;
mod hdfs;
mod local;
mod object;
mod per_process;
mod route;
mod runtime;
mod s3;
mod scratch;
mod spool;
#[cfg(test)]
mod tests;
mod traffic;
mod tree;
mod upload;

use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;
use futures::future::BoxFuture;
use futures::stream::BoxStream;
use icekeel_error::{Error, ErrorKind, Result};

pub use bridge::{Bridge, ForeignFile, ForeignFiles};
pub use hdfs::{HdfsConfig, name_node_role, token_owner};
pub use object::ObjectService;
pub use per_process::PerProcess;
pub use route::{Direct, Location, RoutedFile, Store};
pub use runtime::{Interrupt, Pending, TaskIo, Timeout, block_on, blocking, repeat_while, retrying, within};
pub use s3::S3Config;
pub use scratch::{Scratch, ScratchKey};
pub use spool::Spool;
pub use traffic::Traffic;
pub use tree::{Entry, FileTree, Published, if_found};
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

    /// The most of a file's bytes that `put` holds at once, beside the piece that it was last given.
    fn put_buffer_bytes(&self) -> usize {
        0
    }
}

pub trait ReadFile: Send + Sync {
    fn size(&self) -> u64;

    /// Returns exactly the bytes of `range`, which lies within the file.
    fn read(&self, range: Range<u64>) -> BoxFuture<'_, Result<Bytes>>;
}

/// Fails a read for which `source` has returned other than `length` bytes.
pub fn whole_read(bytes: Vec<u8>, length: usize, source: &str) -> Result<Bytes> {
    if bytes.len() != length {
        return Err(Error::new(
            ErrorKind::Io,
            format!("{source} returned {} of {length} bytes", bytes.len()),
        ));
    }
    Ok(bytes.into())
}

#[derive(Clone, Copy, Debug)]
pub struct FileAttributes {
    pub replication: u32,
    pub block_size: u64,
    /// Whether the caller vouches for the code, should HDFS erasure code the file.
    pub may_be_erasure_coded: bool,
}

#[derive(Clone)]
pub struct StorageConfig {
    pub hdfs: Option<HdfsConfig>,
    pub s3: Option<S3Config>,
    pub timeout: Timeout,
    /// The rights that new files and directories lack.
    pub umask: u32,
}

/// What Hadoop asks for before the umask.
const FILE_MODE: u32 = 0o666;
const DIRECTORY_MODE: u32 = 0o777;

type Connect = fn(&StorageConfig) -> Result<Arc<dyn FileTree>>;

/// Every scheme here can be both read and written.
const ARMS: [(&str, Connect); 4] =
    [("file", local::connect), ("hdfs", hdfs::connect), ("s3", s3::connect), ("s3a", s3::connect)];

pub fn schemes() -> impl Iterator<Item = &'static str> {
    ARMS.iter().map(|(scheme, _)| *scheme)
}

pub fn connect(scheme: &str, config: &StorageConfig) -> Result<Arc<dyn FileTree>> {
    match ARMS.iter().find(|(known, _)| *known == scheme) {
        Some((_, connect)) => connect(config),
        None => Err(Error::unsupported(format!("there is no native storage for the scheme {scheme}"))),
    }
}
