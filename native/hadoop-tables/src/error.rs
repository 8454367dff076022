//! What can go wrong in a catalog.

use std::fmt;

use icekeel_error::Error;

pub type CatalogResult<T> = Result<T, CatalogError>;

/// Each text is a location, unless it is said to be a reason.
#[derive(Clone, Debug)]
pub enum CatalogError {
    NoSuchNamespace(String),
    NoSuchTable(String),
    NamespaceExists(String),
    TableExists(String),
    NamespaceNotEmpty(String),
    /// Another writer was first. The commit did not happen, and can be made again on the new version.
    Conflict(String),
    /// The commit may have happened, so the files that it names must be kept.
    OutcomeUnknown(Error),
    /// The reason why a request cannot be met.
    Refused(String),
    Storage(Error),
}

impl fmt::Display for CatalogError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NoSuchNamespace(place) => write!(f, "there is no namespace at {place}"),
            Self::NoSuchTable(place) => write!(f, "there is no table at {place}"),
            Self::NamespaceExists(place) => write!(f, "there is a namespace at {place} already"),
            Self::TableExists(place) => write!(f, "there is a table at {place} already"),
            Self::NamespaceNotEmpty(place) => write!(f, "the namespace at {place} is not empty"),
            Self::Conflict(place) => write!(f, "another writer has committed to {place} first"),
            Self::OutcomeUnknown(cause) => {
                write!(
                    f,
                    "the commit may or may not have happened, so look at the table before trying again: {cause}"
                )
            }
            Self::Refused(reason) => f.write_str(reason),
            Self::Storage(cause) => cause.fmt(f),
        }
    }
}

impl std::error::Error for CatalogError {}

impl From<Error> for CatalogError {
    fn from(error: Error) -> Self {
        Self::Storage(error)
    }
}
