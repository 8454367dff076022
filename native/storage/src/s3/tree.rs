//! S3's prefixes as directories, and the conditional write.

use async_trait::async_trait;
use bytes::Bytes;
use futures::TryStreamExt;
use icekeel_error::{Error, ErrorKind, Result};

use super::S3;
use crate::runtime::retrying;
use crate::tree::{if_found, temporary_beside};
use crate::{Entry, FileAttributes, FileTree, Published};

/// What S3 deletes in one request.
const KEYS_PER_DELETE: usize = 1000;

fn prefix(path: &str) -> String {
    format!("{}/", path.trim_matches('/'))
}

impl S3 {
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

    async fn write_if_absent(&self, path: &str, content: Bytes) -> Result<Published> {
        self.call(async {
            match self.operator.write_with(path, content).if_not_exists(true).await {
                // It is temporary while a rival write is still under way.
                Err(error)
                    if error.kind() == opendal_core::ErrorKind::ConditionNotMatch
                        && !error.is_temporary() =>
                {
                    Ok(Published::Taken)
                }
                written => written.map(|_| Published::Created),
            }
        })
        .await
    }

    /// Some stores that speak S3 ignore the condition, and overwrite without a word.
    async fn probe_conditions(&self, beside: &str) -> Result<bool> {
        let probe = temporary_beside(beside);
        self.replace_object(&probe, Bytes::new()).await?;
        let second = self.write_if_absent(&probe, Bytes::new()).await;
        let _ = self.remove_file(&probe).await;
        Ok(matches!(second?, Published::Taken))
    }

    async fn replace_object(&self, path: &str, content: Bytes) -> Result<()> {
        self.call(self.operator.write(path, content)).await.map(drop)
    }
}

#[async_trait]
impl FileTree for S3 {
    async fn is_file(&self, path: &str) -> Result<bool> {
        Ok(if_found(retrying(|_| self.call(self.operator.stat(path))).await)?.is_some())
    }

    async fn is_directory(&self, path: &str) -> Result<bool> {
        Ok(!self.keys(path, false, 1).await?.is_empty() || path == "/")
    }

    async fn list(&self, path: &str) -> Result<Vec<Entry>> {
        let (own, keys) = (prefix(path), self.keys(path, false, usize::MAX).await?);
        if keys.is_empty() && path != "/" {
            return Err(Error::new(ErrorKind::NotFound, "the directory does not exist"));
        }
        let entry = |key: &String| Entry {
            name: key.trim_end_matches('/').rsplit('/').next().unwrap_or_default().to_owned(),
            is_directory: key.ends_with('/'),
        };
        Ok(keys.iter().filter(|key| **key != own).map(entry).collect())
    }

    async fn make_directory(&self, path: &str, _: FileAttributes) -> Result<()> {
        let prefix = prefix(path);
        retrying(|_| self.call(self.operator.create_dir(&prefix))).await
    }

    async fn remove_file(&self, path: &str) -> Result<()> {
        retrying(|_| self.call(self.operator.delete(path))).await
    }

    async fn remove_tree(&self, path: &str) -> Result<()> {
        for keys in self.keys(path, true, usize::MAX).await?.chunks(KEYS_PER_DELETE) {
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
        Ok(self.write_if_absent(path, content).await.unwrap_or_else(Published::Unknown))
    }
}
