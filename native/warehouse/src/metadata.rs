//! The names and the content of metadata files.

use std::collections::HashMap;
use std::io::{Read, Write};

use bytes::Bytes;
use flate2::Compression;
use flate2::read::MultiGzDecoder;
use flate2::write::GzEncoder;
use icekeel_error::{Error, Result};
use serde::Deserialize;

/// Of one file, compressed or not.
pub const MAX_BYTES: u64 = 1 << 30;

const PLAIN: &str = ".metadata.json";
const GZIP: &str = ".gz.metadata.json";
/// In the order in which Java looks for them.
const SUFFIXES: [&str; 3] = [PLAIN, GZIP, ".metadata.json.gz"];

pub fn is_metadata_file(name: &str) -> bool {
    !name.starts_with('.') && SUFFIXES.iter().any(|suffix| name.ends_with(suffix))
}

/// Every name that a version can have.
pub fn names_of(version: u32) -> [String; 3] {
    SUFFIXES.map(|suffix| format!("v{version}{suffix}"))
}

fn number(digits: &str) -> Option<u32> {
    digits.parse().ok().filter(|_| digits.bytes().all(|byte| byte.is_ascii_digit()))
}

/// Of `v3.metadata.json`.
pub fn own_version(name: &str) -> Option<u32> {
    let version = number(name.strip_prefix('v')?.split('.').next()?)?;
    names_of(version).iter().any(|known| known == name).then_some(version)
}

/// Of `00003-<uuid>.metadata.json`, as catalogs with a metastore name it. Java's temporary files are named
/// `<uuid>.metadata.json`, and a UUID can start with digits.
pub fn foreign_version(name: &str) -> Option<u32> {
    let (digits, id) = name.split('.').next()?.split_once('-')?;
    number(digits).filter(|_| is_metadata_file(name) && id.split('-').count() == 5)
}

pub fn decompress(stored: Bytes) -> Result<Bytes> {
    if !stored.starts_with(&[0x1f, 0x8b]) {
        return Ok(stored);
    }
    let mut json = Vec::new();
    MultiGzDecoder::new(&stored[..]).take(MAX_BYTES + 1).read_to_end(&mut json).map_err(Error::corrupt)?;
    if json.len() as u64 > MAX_BYTES {
        return Err(Error::unsupported(format!("the file unpacks to more than {MAX_BYTES} bytes")));
    }
    Ok(json.into())
}

/// The fields of table metadata that the layout depends on.
#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct Outline {
    pub table_uuid: Option<String>,
    pub location: String,
    pub last_updated_ms: i64,
    #[serde(default)]
    pub properties: HashMap<String, String>,
    #[serde(default)]
    pub metadata_log: Vec<LogEntry>,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct LogEntry {
    pub timestamp_ms: i64,
    metadata_file: String,
}

impl LogEntry {
    /// Without the directory, which is another table's if this one is a copy.
    pub fn name(&self) -> &str {
        self.metadata_file.rsplit('/').next().unwrap_or_default()
    }
}

impl Outline {
    pub fn parse(json: &[u8]) -> Result<Self> {
        serde_json::from_slice(json)
            .map_err(|error| Error::corrupt(format!("it is not table metadata: {error}")))
    }

    pub fn property_is(&self, key: &str, value: &str) -> bool {
        self.properties.get(key).is_some_and(|found| found.eq_ignore_ascii_case(value))
    }

    /// The file's name and bytes.
    pub fn encode(&self, version: u32, json: &Bytes) -> Result<(String, Bytes)> {
        let codec = self.properties.get("write.metadata.compression-codec").map(|name| name.to_lowercase());
        match codec.as_deref() {
            None | Some("none") => Ok((format!("v{version}{PLAIN}"), json.clone())),
            Some("gzip") => {
                let mut encoder = GzEncoder::new(Vec::new(), Compression::default());
                encoder.write_all(json)?;
                Ok((format!("v{version}{GZIP}"), encoder.finish()?.into()))
            }
            Some(other) => Err(Error::unsupported(format!(
                "write.metadata.compression-codec must be none or gzip, but is {other}"
            ))),
        }
    }
}
