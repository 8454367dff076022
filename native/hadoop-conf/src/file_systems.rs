//! Resolves locations, and keeps one client for each file system.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};

use icekeel_error::{Error, Result};
use icekeel_storage::{
    FileAttributes, FileTree, HdfsConfig, PerProcess, S3Config, StorageConfig, connect, schemes,
};

use crate::hdfs::{Standing, hdfs_config, refuse_other_checksums};
use crate::s3::{connect_s3, s3_config};
use crate::stores::{SCHEMES as STORES, connect_store};
use crate::{Place, Settings};

/// Asked first for each scheme and authority, by a host that has file systems of its own.
pub type ForeignSchemes = Box<dyn Fn(&str, &str) -> Result<Option<Arc<dyn FileTree>>> + Send + Sync>;

/// A scheme and an authority.
type Origin = (String, String);

type Trees = HashMap<Origin, Arc<dyn FileTree>>;

pub struct FileSystems {
    pub settings: Settings,
    attributes: FileAttributes,
    foreign: Option<ForeignSchemes>,
    connected: PerProcess<Mutex<Trees>>,
}

impl FileSystems {
    pub fn new(settings: Settings, foreign: Option<ForeignSchemes>) -> Result<Self> {
        Ok(Self {
            attributes: settings.file_attributes()?,
            settings,
            foreign,
            connected: PerProcess::new(Mutex::default),
        })
    }

    /// A location without a scheme lies on `fs.defaultFS`, unless it is relative, and so local.
    pub fn place(&self, location: &str) -> Result<Place> {
        let resolve = || {
            let (origin, path) = self.qualify(location)?;
            let uri = match split_location(location) {
                (Some(_), ..) => location.to_owned(),
                _ => format!("{}://{}{path}", origin.0, origin.1),
            };
            let checksums = if origin.0 == "hdfs" { refuse_other_checksums(&self.settings) } else { Ok(()) };
            Ok(Place::new(self.tree(origin)?, checksums.map(|()| self.attributes), path, uri))
        };
        resolve().map_err(|error: Error| error.in_file(location))
    }

    /// `None` for a location that is not on HDFS.
    pub fn cluster_of(&self, location: &str) -> Result<Option<HdfsConfig>> {
        let (origin, _) = self.qualify(location)?;
        (origin.0 == "hdfs").then(|| self.cluster(&origin)).transpose()
    }

    pub fn bucket(&self, name: &str) -> Result<S3Config> {
        s3_config(&self.settings, name)
    }

    fn cluster(&self, origin: &Origin) -> Result<HdfsConfig> {
        let warehouse = self.settings.property("warehouse");
        // With no warehouse, the cluster of a path that has no host stands in.
        let (home, _) = self.qualify(warehouse.as_deref().unwrap_or("hdfs:/"))?;
        let standing = match warehouse {
            _ if home == *origin => Standing::Home,
            Some(_) => Standing::Elsewhere,
            None => Standing::Unknown,
        };
        hdfs_config(&self.settings, &origin.1, standing)
    }

    /// The scheme and the authority, and the absolute path there.
    pub fn qualify(&self, location: &str) -> Result<(Origin, String)> {
        let default = self.settings.hadoop.get("fs.defaultFS")?.unwrap_or_default();
        let (default_scheme, default_authority, _) = split_location(&default);
        let (scheme, authority, path) = split_location(location);
        if authority.rsplit_once('@').is_some_and(|(login, _)| login.contains(':')) {
            return Err(Error::unsupported("a location may not hold a password"));
        }
        if !path.starts_with('/') && authority.is_empty() {
            return match scheme {
                None | Some("file") => Ok((
                    ("file".into(), String::new()),
                    normalise(&std::path::absolute(path)?.to_string_lossy()),
                )),
                _ => Err(Error::unsupported("the path is not absolute")),
            };
        }
        let scheme = scheme.or(default_scheme).unwrap_or("file");
        let is_default = authority.is_empty() && Some(scheme) == default_scheme;
        let authority = if is_default { default_authority } else { authority };
        Ok(((scheme.to_lowercase(), authority.to_owned()), normalise(path)))
    }

    fn tree(&self, origin: Origin) -> Result<Arc<dyn FileTree>> {
        let connected = || self.connected.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(tree) = connected().get(&origin) {
            return Ok(Arc::clone(tree));
        }
        let foreign = self.foreign.as_ref().map(|find| find(&origin.0, &origin.1)).transpose()?.flatten();
        let tree = foreign.map_or_else(|| self.connect(&origin), Ok)?;
        Ok(Arc::clone(connected().entry(origin).or_insert(tree)))
    }

    fn connect(&self, origin: &Origin) -> Result<Arc<dyn FileTree>> {
        let mut config = StorageConfig {
            hdfs: None,
            s3: None,
            timeout: self.settings.timeout()?,
            umask: self.settings.umask()?,
        };
        match (origin.0.as_str(), origin.1.as_str()) {
            ("hdfs", _) => config.hdfs = Some(self.cluster(origin)?),
            ("s3" | "s3a", bucket) => return connect_s3(&self.settings, bucket),
            (scheme, authority) if STORES.contains(&scheme) => {
                return connect_store(&self.settings, scheme, authority);
            }
            ("file", "" | "localhost") => {}
            ("file", host) => return Err(Error::unsupported(format!("a file path names the host {host}"))),
            (other, _) => {
                let known = schemes().chain(STORES).collect::<Vec<_>>().join(", ");
                let advice =
                    self.foreign.as_ref().map_or("", |_| ": add it with icekeel.register_file_system");
                return Err(Error::unsupported(format!("the scheme {other} is none of {known}{advice}")));
            }
        }
        connect(&origin.0, &config)
    }
}

/// As in Hadoop, nothing is unescaped, and `?` and `#` are part of the path.
fn split_location(location: &str) -> (Option<&str>, &str, &str) {
    let (scheme, rest) = match location.split_once(':') {
        Some((scheme, rest)) if !scheme.contains('/') => (Some(scheme), rest),
        _ => (None, location),
    };
    let Some(rest) = rest.strip_prefix("//") else { return (scheme, "", rest) };
    let (authority, path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
    (scheme, authority, if path.is_empty() { "/" } else { path })
}

fn normalise(path: &str) -> String {
    let mut segments = Vec::new();
    for segment in path.split('/') {
        match segment {
            "" | "." => {}
            ".." => drop(segments.pop()),
            name => segments.push(name),
        }
    }
    format!("/{}", segments.join("/"))
}
