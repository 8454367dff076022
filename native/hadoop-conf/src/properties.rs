//! Tells a misspelt catalog property from one that is somebody else's.

use icekeel_error::{Error, Result};

/// Those of object stores are not among them: every one is followed or refused once a bucket is used.
const PREFIXES: [&str; 6] = ["commit.", "hadoop-", "hdfs.", "iceberg.version-hint.", "io.", "sql."];

const KNOWN: [&str; 14] = [
    "commit.allow-non-atomic",
    "commit.rival-wait-ms",
    "hadoop-conf-dir",
    "hdfs.keytab",
    "hdfs.name-node",
    "hdfs.principal",
    "hdfs.reed-solomon",
    "hdfs.trust-data-nodes",
    "hdfs.user",
    "iceberg.version-hint.retry.initial-wait-ms",
    "iceberg.version-hint.retry.max-wait-ms",
    "iceberg.version-hint.retry.num-retries",
    "io.timeout-ms",
    "sql.memory-limit-mb",
];

/// Iceberg's own, which PyIceberg hands to a `FileIO` with the catalog's.
const ICEBERG_PREFIXES: [&str; 4] =
    ["commit.manifest", "commit.retry.", "commit.status-check.", "io.manifest."];

/// PyArrow's client follows these, should it be registered. The native one refuses them.
pub const PYARROW_HDFS: [&str; 3] = ["hdfs.host", "hdfs.kerberos_ticket", "hdfs.port"];

pub fn refuse_unknown<'a>(keys: impl Iterator<Item = &'a str>) -> Result<()> {
    let is_under = |prefixes: &[&str], key: &str| prefixes.iter().any(|prefix| key.starts_with(prefix));
    let ours = keys
        .filter(|key| is_under(&PREFIXES, &key.trim().to_lowercase()) && !is_under(&ICEBERG_PREFIXES, key));
    match ours.filter(|key| !KNOWN.contains(key) && !PYARROW_HDFS.contains(key)).min() {
        Some(key) => Err(unknown(key)),
        None => Ok(()),
    }
}

pub fn unknown(key: &str) -> Error {
    Error::unsupported(format!("the property {key:?} is unknown{}", nearest(key, KNOWN)))
}

/// The end of a sentence on `key`.
pub fn nearest(key: &str, known: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let found = known.into_iter().min_by_key(|known| strsim::damerau_levenshtein(key, known.as_ref()));
    found.map(|known| format!(": the nearest known one is {}", known.as_ref())).unwrap_or_default()
}
