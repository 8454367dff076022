//! A catalog's properties over Hadoop's configuration.

use std::collections::HashMap;
use std::env;
use std::path::PathBuf;
use std::str::FromStr;
use std::time::Duration;

use icekeel_error::{Error, Result};
use icekeel_storage::{FileAttributes, Timeout};

use crate::Configuration;
use crate::configuration::present_name;
use crate::properties::refuse_unknown;

pub const CONF_DIR_PROPERTY: &str = "hadoop-conf-dir";
const TIMEOUT_PROPERTY: &str = "io.timeout-ms";

pub struct Settings {
    properties: HashMap<String, String>,
    pub hadoop: Configuration,
    /// Where `hadoop` was read from.
    pub directory: Option<PathBuf>,
}

impl Settings {
    /// A property under `hadoop.` sets a key of Hadoop's.
    pub fn new(properties: HashMap<String, String>) -> Result<Self> {
        refuse_unknown(properties.keys().map(String::as_str))?;
        let named = properties.get(CONF_DIR_PROPERTY).cloned().or_else(|| env::var("HADOOP_CONF_DIR").ok());
        let installed = || env::var_os("HADOOP_HOME").map(|home| PathBuf::from(home).join("etc/hadoop"));
        let directory = named
            .filter(|directory| !directory.is_empty())
            .map(PathBuf::from)
            .or_else(|| installed().filter(|directory| directory.is_dir()));
        let mut hadoop = directory.as_deref().map(Configuration::load).transpose()?.unwrap_or_default();
        let mut overrides: Vec<_> = properties
            .iter()
            .filter_map(|(key, value)| Some((key.strip_prefix("hadoop.")?, value)))
            .collect();
        // Properties have no order, so a key's present name wins over its deprecated one.
        overrides.sort_by_key(|(key, _)| present_name(key) == *key);
        for (key, value) in overrides {
            hadoop.set(key, value);
        }
        Ok(Self { properties, hadoop, directory })
    }

    pub fn property(&self, key: &str) -> Option<String> {
        self.properties.get(key).map(|value| value.trim().to_owned()).filter(|value| !value.is_empty())
    }

    /// For a property with several names.
    pub(crate) fn first_property(&self, keys: &[&str]) -> Option<String> {
        keys.iter().find_map(|key| self.property(key))
    }

    pub(crate) fn property_keys(&self) -> impl Iterator<Item = &str> {
        self.properties.keys().map(String::as_str)
    }

    /// A property, or else Hadoop's key of the same name.
    pub(crate) fn text(&self, key: &str) -> Result<Option<String>> {
        self.property(key).map_or_else(|| self.hadoop.get(key), |value| Ok(Some(value)))
    }

    fn parsed<T>(&self, key: &str, expected: &str, parse: impl Fn(&str) -> Option<T>) -> Result<Option<T>> {
        let parse = |text: String| {
            parse(&text.to_lowercase())
                .ok_or_else(|| Error::unsupported(format!("{key} must be {expected}, but is '{text}'")))
        };
        self.text(key)?.map(parse).transpose()
    }

    pub fn number<T: FromStr>(&self, key: &str, default: T) -> Result<T> {
        Ok(self.parsed(key, "a whole number", |text| text.parse().ok())?.unwrap_or(default))
    }

    pub fn switch(&self, key: &str) -> Result<Option<bool>> {
        self.parsed(key, "true or false", |text| text.parse().ok())
    }

    pub fn timeout(&self) -> Result<Timeout> {
        let millis: u32 = self.number(TIMEOUT_PROPERTY, 60_000)?;
        Ok(Timeout { limit: Duration::from_millis(millis.into()), setting: TIMEOUT_PROPERTY })
    }

    pub fn umask(&self) -> Result<u32> {
        Ok(self.parsed("fs.permissions.umask-mode", "a umask", parse_umask)?.unwrap_or(0o022))
    }

    pub fn file_attributes(&self) -> Result<FileAttributes> {
        Ok(FileAttributes {
            replication: self.number("dfs.replication", 3)?,
            block_size: self.parsed("dfs.blocksize", "a size", parse_size)?.unwrap_or(128 << 20),
            may_be_erasure_coded: self.switch("hdfs.reed-solomon")?.unwrap_or(false),
        })
    }
}

/// `None` for one that is not set, or is empty.
pub(crate) fn variable(name: &str) -> Option<String> {
    env::var(name).ok().filter(|value| !value.is_empty())
}

/// Octal, or what is allowed, as in `u=rwx,g=rx,o=`.
fn parse_umask(text: &str) -> Option<u32> {
    let bits = |letters: &str, table: &[(char, u32)]| {
        let bit = |letter| table.iter().find(|(known, _)| *known == letter).map(|(_, bit)| bit);
        letters.chars().try_fold(0, |sum, letter| Some(sum | bit(letter)?))
    };
    u32::from_str_radix(text, 8).ok().or_else(|| {
        text.split(',').try_fold(0o777, |umask, clause| {
            let (who, rights) = clause.trim().split_once('=')?;
            let who = bits(who, &[('u', 0o700), ('g', 0o070), ('o', 0o007), ('a', 0o777)])?;
            Some(umask & !(who & bits(rights, &[('r', 0o444), ('w', 0o222), ('x', 0o111)])?))
        })
    })
}

fn parse_size(text: &str) -> Option<u64> {
    match "kmgt".find(text.chars().last()?) {
        Some(unit) => text[..text.len() - 1].parse::<u64>().ok()?.checked_mul(1 << (10 * (unit + 1))),
        None => text.parse().ok(),
    }
}
