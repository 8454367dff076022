//! A table's directory.

use bytes::Bytes;
use icekeel_error::Result;
use icekeel_hadoop::Place;
use icekeel_storage::if_found;

use crate::current::HintRetry;
use crate::metadata::{self, MAX_BYTES, Outline, is_metadata_file};
use crate::{CatalogError, CatalogResult};

/// A table's directory, which need not exist, or one of its metadata files.
#[derive(Clone)]
pub struct TableDirectory {
    pub(crate) place: Place,
    pub(crate) retry: HintRetry,
    pub(crate) allows_non_atomic: bool,
}

/// One metadata file.
pub struct Version {
    pub location: String,
    pub json: Bytes,
    pub(crate) outline: Outline,
    /// Its number, or why no commit can follow it.
    pub(crate) number: Result<u32, &'static str>,
}

impl Version {
    pub(crate) async fn read(file: &Place, number: Result<u32, &'static str>) -> Result<Self> {
        let parse = |stored| {
            let json = metadata::decompress(stored)?;
            Ok(Self { location: file.uri().to_owned(), outline: Outline::parse(&json)?, json, number })
        };
        file.read(MAX_BYTES).await.and_then(parse).map_err(|error| error.in_file(file.uri()))
    }

    pub fn read_only_reason(&self) -> Option<&'static str> {
        self.number.err()
    }

    pub(crate) fn writable_number(&self) -> CatalogResult<u32> {
        self.number
            .map_err(|reason| CatalogError::Refused(format!("{} is read-only: {reason}", self.location)))
    }
}

impl TableDirectory {
    pub fn location(&self) -> &str {
        self.place.uri()
    }

    pub(crate) fn metadata(&self) -> Place {
        self.place.child("metadata")
    }

    pub async fn exists(&self) -> Result<bool> {
        if is_metadata_file(self.place.name()) {
            return self.place.is_file().await;
        }
        holds_table(&self.place).await
    }

    pub async fn load(&self) -> CatalogResult<Version> {
        let found = if is_metadata_file(self.place.name()) {
            if_found(
                Version::read(&self.place, Err("it was loaded by a metadata file, not by its directory"))
                    .await,
            )?
        } else {
            self.current().await?
        };
        found.ok_or_else(|| CatalogError::NoSuchTable(self.location().to_owned()))
    }

    /// Removes the directory with all that it holds.
    pub async fn remove(&self) -> CatalogResult<()> {
        self.load().await?.writable_number()?;
        self.refuse_inner_tables().await?;
        Ok(self.place.remove_tree().await?)
    }

    /// Dropping a table would take them with it.
    pub(crate) async fn refuse_inner_tables(&self) -> CatalogResult<()> {
        let entries = if_found(self.place.list().await)?.unwrap_or_default();
        for entry in entries.iter().filter(|entry| entry.is_directory) {
            if holds_table(&self.place.child(&entry.name)).await? {
                let (place, name) = (self.location(), &entry.name);
                return Err(CatalogError::Refused(format!(
                    "{place} is a namespace, with the table {name} in it"
                )));
            }
        }
        Ok(())
    }
}

pub(crate) async fn holds_table(directory: &Place) -> Result<bool> {
    let entries = if_found(directory.child("metadata").list().await)?.unwrap_or_default();
    Ok(entries.iter().any(|entry| !entry.is_directory && is_metadata_file(&entry.name)))
}
