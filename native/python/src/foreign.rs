//! A file system that Python has registered, as the catalog's storage. `icekeel._registry.Tree` is the
//! other half.

use std::ops::Range;
use std::sync::Arc;

use async_trait::async_trait;
use bytes::Bytes;
use futures::future::BoxFuture;
use futures::stream::BoxStream;
use futures::{FutureExt, TryStreamExt};
use icekeel_error::{Error, ErrorKind, Result};
use icekeel_hadoop_conf::ForeignSchemes;
use icekeel_storage::{
    Entry, FileAttributes, FileTree, Published, ReadFile, Storage, Timeout, blocking, whole_read, within,
};
use pyo3::exceptions::{PyFileNotFoundError, PyNotADirectoryError, PyPermissionError};
use pyo3::prelude::*;
use pyo3::types::PyBytes;

/// `find_tree` takes a scheme and an authority, and returns a `Tree` or `None`.
pub fn foreign_schemes(find_tree: Py<PyAny>, timeout: Timeout) -> ForeignSchemes {
    Box::new(move |scheme, authority| {
        let tree = in_python(|py| {
            find_tree.call1(py, (scheme, authority)).map(|tree| (!tree.is_none(py)).then_some(tree))
        })?;
        Ok(tree.map(|tree| Arc::new(PythonTree { tree: Arc::new(tree), timeout }) as _))
    })
}

fn in_python<T>(call: impl FnOnce(Python) -> PyResult<T>) -> Result<T> {
    let kind_of = |py: Python, error: &PyErr| match error {
        _ if error.is_instance_of::<PyFileNotFoundError>(py) => ErrorKind::NotFound,
        _ if error.is_instance_of::<PyNotADirectoryError>(py) => ErrorKind::NotFound,
        _ if error.is_instance_of::<PyPermissionError>(py) => ErrorKind::Denied,
        _ => ErrorKind::Io,
    };
    let outcome = Python::try_attach(|py| call(py).map_err(|error| Error::new(kind_of(py, &error), error)));
    outcome.unwrap_or_else(|| Err(Error::cancelled()))
}

struct PythonTree {
    tree: Arc<Py<PyAny>>,
    timeout: Timeout,
}

impl PythonTree {
    async fn call<T: for<'py> FromPyObjectOwned<'py> + Send + 'static>(
        &self,
        method: &'static str,
        path: &str,
        content: Option<Bytes>,
    ) -> Result<T> {
        let (tree, path) = (Arc::clone(&self.tree), path.to_owned());
        let call = move |py: Python| {
            let returned = match content {
                Some(bytes) => tree.call_method1(py, method, (path, PyBytes::new(py, &bytes))),
                None => tree.call_method1(py, method, (path,)),
            };
            returned?.extract::<T>(py).map_err(Into::into)
        };
        within(self.timeout, blocking(move || in_python(call))).await
    }

    async fn act(&self, method: &'static str, path: &str, content: Option<Bytes>) -> Result<()> {
        self.call::<Option<bool>>(method, path, content).await.map(drop)
    }
}

/// A `pyarrow.NativeFile`, which lets go of the interpreter's lock as it reads.
struct PythonFile {
    file: Arc<Py<PyAny>>,
    size: u64,
    timeout: Timeout,
}

impl ReadFile for PythonFile {
    fn size(&self) -> u64 {
        self.size
    }

    fn read(&self, range: Range<u64>) -> BoxFuture<'_, Result<Bytes>> {
        let (file, length) = (Arc::clone(&self.file), range.end - range.start);
        let read = move || {
            let call = |py: Python| {
                Ok(file.call_method1(py, "read_at", (length, range.start))?.extract::<&[u8]>(py)?.to_vec())
            };
            whole_read(in_python(call)?, length as usize, "the file system")
        };
        within(self.timeout, blocking(read)).boxed()
    }
}

impl Storage for PythonTree {
    fn open<'a>(&'a self, path: &'a str) -> BoxFuture<'a, Result<Arc<dyn ReadFile>>> {
        async move {
            let (file, size) = self.call::<(Py<PyAny>, u64)>("open", path, None).await?;
            Ok(Arc::new(PythonFile { file: Arc::new(file), size, timeout: self.timeout }) as _)
        }
        .boxed()
    }

    fn put<'a>(
        &'a self,
        path: &'a str,
        attributes: FileAttributes,
        content: BoxStream<'static, Result<Bytes>>,
    ) -> BoxFuture<'a, Result<()>> {
        async move { self.replace(path, attributes, content.try_collect::<Vec<_>>().await?.concat().into()).await }.boxed()
    }
}

#[async_trait]
impl FileTree for PythonTree {
    async fn is_file(&self, path: &str) -> Result<bool> {
        self.call("is_file", path, None).await
    }

    async fn is_directory(&self, path: &str) -> Result<bool> {
        self.call("is_directory", path, None).await
    }

    async fn list(&self, path: &str) -> Result<Vec<Entry>> {
        let entries: Vec<(String, bool)> = self.call("entries", path, None).await?;
        Ok(entries.into_iter().map(|(name, is_directory)| Entry { name, is_directory }).collect())
    }

    async fn make_directory(&self, path: &str) -> Result<()> {
        self.act("make_directory", path, None).await
    }

    async fn remove_file(&self, path: &str) -> Result<()> {
        self.act("remove_file", path, None).await
    }

    async fn remove_tree(&self, path: &str) -> Result<()> {
        self.act("remove_tree", path, None).await
    }

    async fn remove_empty_directory(&self, path: &str) -> Result<()> {
        self.act("remove_empty_directory", path, None).await
    }

    async fn replace(&self, path: &str, _: FileAttributes, content: Bytes) -> Result<()> {
        self.act("replace", path, Some(content)).await
    }

    /// Every write and move of PyArrow's may overwrite.
    async fn publish(&self, _: &str, _: FileAttributes, _: Bytes) -> Result<Published> {
        Ok(Published::NotAtomic)
    }
}
