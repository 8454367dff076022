//! Finds the snapshot, and the schema, that a reader asks for.

use arrow::compute::kernels::cast_utils::string_to_datetime;
use chrono::{DateTime, Utc};
use icekeel_error::{Error, Result};

use crate::metadata::Metadata;

const MAIN: &str = "main";

#[derive(Clone, Default)]
pub enum Moment {
    #[default]
    Now,
    Snapshot(i64),
    /// A branch or a tag.
    Reference(String),
    /// In milliseconds since 1970.
    Time(i64),
}

/// A snapshot's id, if there is one, and the id of the schema to read it by, if not the current one.
pub type State = (Option<i64>, Option<i32>);

impl Moment {
    /// A time with no zone is in UTC.
    pub fn at(time: &str) -> Result<Self> {
        let parsed = string_to_datetime(&Utc, time.trim()).map_err(|_| {
            Error::unsupported(format!("{time:?} is not a time such as '2026-01-31 12:00:00+01:00'"))
        })?;
        Ok(Self::Time(parsed.timestamp_millis()))
    }

    /// As in Java, a branch has the table's current schema, and any other snapshot the one that it was written with.
    pub(crate) fn resolve(&self, metadata: &Metadata) -> Result<State> {
        let as_written = |id: i64| match metadata.snapshot(id) {
            Some(snapshot) => Ok((Some(id), snapshot.schema_id)),
            None => Err(Error::unsupported(format!("the table has no snapshot {id}"))),
        };
        match self {
            Self::Now => Ok((
                metadata.current_snapshot_id.map(as_written).transpose()?.and_then(|state| state.0),
                None,
            )),
            Self::Snapshot(id) => as_written(*id),
            Self::Reference(name) => match metadata.references.get(name) {
                Some(tag) if tag.kind.eq_ignore_ascii_case("tag") => as_written(tag.snapshot_id),
                Some(branch) => Ok((as_written(branch.snapshot_id)?.0, None)),
                None if name == MAIN => Self::Now.resolve(metadata),
                None => name.parse().map_or_else(
                    |_| Err(Error::unsupported(format!("the table has no branch or tag {name:?}"))),
                    as_written,
                ),
            },
            Self::Time(millis) => {
                match metadata.history.iter().rfind(|entry| entry.timestamp_ms <= *millis) {
                    Some(entry) => as_written(entry.snapshot_id),
                    None => {
                        let time = DateTime::from_timestamp_millis(*millis).unwrap_or_default();
                        Err(Error::unsupported(format!("the table has no snapshot as old as {time}")))
                    }
                }
            }
        }
    }
}
