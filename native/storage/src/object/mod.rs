//! Object stores, through the OpenDAL services that `iceberg-storage-opendal` is built on.
//!
//! That crate itself cannot list, create a file only if it is absent, or abort an upload. It logs in again for
//! each call, and turns on a second TLS library for the whole workspace, and so for the jar.

mod transport;
mod tree;

use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;
use futures::future::BoxFuture;
use futures::stream::BoxStream;
use futures::{FutureExt, TryFutureExt, TryStreamExt};
use icekeel_error::{Error, ErrorKind, Result, secrets};
use opendal_core::{Builder, HttpTransporter, OperationContext, Operator, Writer};
use tokio::sync::OnceCell;

use self::transport::{LoginTransport, Transport};
use crate::runtime::{retrying, within};
use crate::{FileAttributes, FileTree, ReadFile, Storage, Timeout, whole_read};

/// With S3's 10,000 parts, a file can have 78 GiB.
const PART_BYTES: usize = 8 << 20;

/// What tells one of OpenDAL's services from another. Not `Debug`, because of its secrets.
pub struct ObjectService {
    pub name: &'static str,
    /// How OpenDAL's message starts when the store has sent a document of its own to turn a request down.
    pub refusal: &'static str,
    /// Otherwise each key is deleted by a request of its own.
    pub deletes_in_batches: bool,
    /// An error's body can quote them.
    pub secrets: Vec<String>,
    /// The certificates that TLS trusts, in DER. `None` for the operating system's.
    pub trust_anchors: Option<Vec<Vec<u8>>>,
}

impl ObjectService {
    pub fn connect(self, builder: impl Builder, timeout: Timeout) -> Result<Arc<dyn FileTree>> {
        let transport = HttpTransporter::new(Transport::shared(&self.trust_anchors)?);
        let operator = Operator::new(builder)
            .map_err(|error| self.classify(&error))?
            .with_context(OperationContext::new().with_http_transport(transport));
        Ok(Arc::new(Bucket {
            operator,
            service: Arc::new(self),
            timeout,
            honours_conditions: Arc::default(),
        }))
    }

    /// OpenDAL asks for an S3 role through the process's default client, whatever a bucket has.
    pub fn serve_logins(&self) -> Result<()> {
        Transport::shared(&self.trust_anchors)
            .map(|_| HttpTransporter::install_default(LoginTransport(self.trust_anchors.clone())))
    }

    fn classify(&self, error: &opendal_core::Error) -> Error {
        let kind = match error.kind() {
            opendal_core::ErrorKind::NotFound => {
                return Error::new(ErrorKind::NotFound, "the file does not exist");
            }
            opendal_core::ErrorKind::PermissionDenied => ErrorKind::Denied,
            opendal_core::ErrorKind::ConfigInvalid => ErrorKind::Unsupported,
            _ => ErrorKind::Io,
        };
        let causes = std::iter::successors(std::error::Error::source(error), |cause| cause.source());
        let source: String = causes.map(|cause| format!(": {cause}")).collect();
        let cause = format!("{} failed with {}: {}{source}", self.name, error.kind(), error.message());
        Error::new(kind, secrets::hide(cause, &self.secrets.iter().map(String::as_str).collect::<Vec<_>>()))
    }
}

#[derive(Clone)]
struct Bucket {
    operator: Operator,
    service: Arc<ObjectService>,
    timeout: Timeout,
    honours_conditions: Arc<OnceCell<bool>>,
}

impl Bucket {
    async fn call<T>(&self, call: impl Future<Output = opendal_core::Result<T>>) -> Result<T> {
        within(self.timeout, call.map_err(|error| self.service.classify(&error))).await
    }

    async fn fill(&self, writer: &mut Writer, mut content: BoxStream<'static, Result<Bytes>>) -> Result<()> {
        while let Some(piece) = content.try_next().await? {
            self.call(writer.write(piece)).await?;
        }
        self.call(writer.close()).await.map(drop)
    }
}

impl Storage for Bucket {
    /// One part is sent while the next is gathered.
    fn put_buffer_bytes(&self) -> usize {
        2 * PART_BYTES
    }

    fn open<'a>(&'a self, path: &'a str) -> BoxFuture<'a, Result<Arc<dyn ReadFile>>> {
        async move {
            let size = retrying(|_| self.call(self.operator.stat(path))).await?.content_length();
            Ok(Arc::new(Object { bucket: self.clone(), path: path.to_owned(), size }) as Arc<dyn ReadFile>)
        }
        .boxed()
    }

    /// Like Java's clients it does not look for an older object first: names are unique.
    fn put<'a>(
        &'a self,
        path: &'a str,
        _: FileAttributes,
        content: BoxStream<'static, Result<Bytes>>,
    ) -> BoxFuture<'a, Result<()>> {
        async move {
            let mut writer =
                self.call(self.operator.writer_with(path).chunk(PART_BYTES).into_future()).await?;
            let filled = self.fill(&mut writer, content).await;
            if filled.is_err() {
                // Parts are billed until their upload is aborted. The first failure is the one to report.
                let _ = self.call(writer.abort()).await;
            }
            filled
        }
        .boxed()
    }
}

struct Object {
    bucket: Bucket,
    path: String,
    size: u64,
}

impl Object {
    async fn read_once(&self, range: Range<u64>) -> Result<Bytes> {
        let length = (range.end - range.start) as usize;
        let reader = self.bucket.call(self.bucket.operator.reader(&self.path)).await?;
        let mut pieces = self.bucket.call(reader.into_stream(range)).await?;
        let mut bytes = Vec::with_capacity(length);
        while let Some(piece) = self.bucket.call(pieces.try_next()).await? {
            piece.for_each(|part| bytes.extend_from_slice(&part));
            if bytes.len() > length {
                break;
            }
        }
        whole_read(bytes, length, "the store")
    }
}

impl ReadFile for Object {
    fn size(&self) -> u64 {
        self.size
    }

    fn read(&self, range: Range<u64>) -> BoxFuture<'_, Result<Bytes>> {
        retrying(move |_| self.read_once(range.clone())).boxed()
    }
}
