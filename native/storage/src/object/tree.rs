//! A bucket's prefixes as directories, and the conditional write.

use async_trait::async_trait;
use backon::Retryable;
use bytes::Bytes;
use futures::{StreamExt, TryStreamExt, stream};
use icekeel_error::{Error, ErrorKind, Result};
use opendal_core::ErrorKind as StoreKind;

use super::Bucket;
use super::transport::THROTTLED;
use crate::runtime::{retrying, within};
use crate::tree::{if_found, temporary_beside};
use crate::{Entry, FileAttributes, FileTree, Published};

/// What S3 deletes in one request. OpenDAL divides them for a store that takes fewer.
const KEYS_PER_DELETE: usize = 1000;
const DELETES_AT_ONCE: usize = 32;

fn prefix(path: &str) -> String {
    format!("{}/", path.trim_matches('/'))
}

impl Bucket {
    /// An empty directory is an object named as the prefix, which is among these.
    async fn keys(&self, path: &str, recursive: bool, most: usize) -> Result<Vec<String>> {
        let prefix = &prefix(path);
        retrying(|_| async move {
            let mut lister =
                self.call(self.operator.lister_with(prefix).recursive(recursive).into_future()).await?;
            let mut keys = Vec::new();
            while keys.len() < most
                && let Some(entry) = self.call(lister.try_next()).await?
            {
                keys.push(entry.path().to_owned());
            }
            Ok(keys)
        })
        .await
    }

    /// After an `Err`, the store has refused the write.
    async fn write_if_absent(&self, path: &str, content: Bytes) -> Result<Published> {
        // It fails with the refusal, and whether that may pass.
        let attempt = || async {
            let write =
                async { Ok(self.operator.write_with(path, content.clone()).if_not_exists(true).await) };
            let error = match within(self.timeout, write).await {
                Ok(Ok(_)) => return Ok(Published::Created),
                Ok(Err(error)) => error,
                Err(silence) => return Ok(Published::Unknown(silence)),
            };
            let failure = self.service.classify(&error);
            match error.kind() {
                StoreKind::ConditionNotMatch if !error.is_temporary() => Ok(Published::Taken),
                // A condition fails for the time being while a rival write is under way.
                StoreKind::ConditionNotMatch | StoreKind::RateLimited => Err((failure, true)),
                // Only a document of the store's own proves that it saw the request and turned it down.
                StoreKind::Unexpected
                    if error.is_temporary() || !error.message().starts_with(self.service.refusal) =>
                {
                    Ok(Published::Unknown(failure))
                }
                _ => Err((failure, false)),
            }
        };
        attempt.retry(THROTTLED).when(|&(_, may_pass)| may_pass).await.map_err(|(failure, _)| failure)
    }

    /// Some stores that speak S3 ignore the condition, and overwrite without a word.
    async fn probe_conditions(&self, beside: &str) -> Result<bool> {
        let probe = temporary_beside(beside);
        self.replace_object(&probe, Bytes::new()).await?;
        let second = self.overwrites(&probe).await;
        let _ = self.remove_file(&probe).await;
        Ok(!second?)
    }

    async fn overwrites(&self, existing: &str) -> Result<bool> {
        let attempt = || async {
            match self.write_if_absent(existing, Bytes::new()).await {
                Ok(Published::Unknown(error)) => Err(error),
                settled => Ok(settled.map(|outcome| matches!(outcome, Published::Created))),
            }
        };
        attempt.retry(THROTTLED).when(|unknown| unknown.kind() != ErrorKind::Timeout).await?
    }

    async fn replace_object(&self, path: &str, content: Bytes) -> Result<()> {
        self.call(self.operator.write(path, content)).await.map(drop)
    }
}

#[async_trait]
impl FileTree for Bucket {
    async fn is_file(&self, path: &str) -> Result<bool> {
        Ok(if_found(retrying(|_| self.call(self.operator.stat(path))).await)?.is_some())
    }

    async fn is_directory(&self, path: &str) -> Result<bool> {
        Ok(!self.keys(path, false, 1).await?.is_empty() || path == "/")
    }

    async fn list(&self, path: &str) -> Result<Vec<Entry>> {
        let (directory, keys) = (prefix(path), self.keys(path, false, usize::MAX).await?);
        if keys.is_empty() && path != "/" {
            return Err(Error::new(ErrorKind::NotFound, "the directory does not exist"));
        }
        let entry = |key: &String| Entry {
            name: key.trim_end_matches('/').rsplit('/').next().unwrap_or_default().to_owned(),
            is_directory: key.ends_with('/'),
        };
        Ok(keys.iter().filter(|key| **key != directory).map(entry).collect())
    }

    async fn make_directory(&self, path: &str) -> Result<()> {
        let prefix = prefix(path);
        retrying(|_| self.call(self.operator.create_dir(&prefix))).await
    }

    async fn remove_file(&self, path: &str) -> Result<()> {
        retrying(|_| self.call(self.operator.delete(path))).await
    }

    async fn remove_tree(&self, path: &str) -> Result<()> {
        let keys = self.keys(path, true, usize::MAX).await?;
        if !self.service.deletes_in_batches {
            let removals: Vec<_> = keys.iter().map(|key| self.remove_file(key)).collect();
            return stream::iter(removals).buffer_unordered(DELETES_AT_ONCE).try_collect().await;
        }
        for keys in keys.chunks(KEYS_PER_DELETE) {
            retrying(|_| self.call(self.operator.delete_iter(keys.to_vec()))).await?;
        }
        Ok(())
    }

    async fn remove_empty_directory(&self, path: &str) -> Result<()> {
        self.remove_file(&prefix(path)).await
    }

    async fn replace(&self, path: &str, _: FileAttributes, content: Bytes) -> Result<()> {
        self.replace_object(path, content).await
    }

    async fn publish(&self, path: &str, _: FileAttributes, content: Bytes) -> Result<Published> {
        if !*self.honours_conditions.get_or_try_init(|| retrying(|_| self.probe_conditions(path))).await? {
            return Ok(Published::NotAtomic);
        }
        self.write_if_absent(path, content).await
    }
}
