//! Locations and the storage behind them.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use icekeel_error::Result;
use icekeel_storage::{HdfsConfig, Location, Storage, StorageConfig, connect};

use crate::{invalid, positive, required, wire};

/// Connects once for each scheme that a plan uses.
pub struct Storages {
    config: StorageConfig,
    connected: HashMap<String, Arc<dyn Storage>>,
}

impl Storages {
    pub fn new(config: Option<wire::StorageConfig>) -> Result<Self> {
        let config = required(config, "storage")?;
        let hdfs = config.hdfs.map(|cluster| HdfsConfig {
            nameservice: cluster.nameservice,
            name_nodes: cluster.name_nodes,
            client_options: cluster.client_options.into_iter().collect(),
            user: cluster.user,
        });
        let timeout = Duration::from_millis(positive(config.timeout_millis, "timeout")? as u64);
        Ok(Self { config: StorageConfig { hdfs, timeout }, connected: HashMap::new() })
    }

    pub fn locate(&mut self, location: Option<wire::Location>) -> Result<Location> {
        let wire::Location { scheme, path, uri } = required(location, "location")?;
        if !path.starts_with('/') {
            return Err(invalid("the path is not absolute").in_file(&uri));
        }
        if !self.connected.contains_key(&scheme) {
            self.connected
                .insert(scheme.clone(), connect(&scheme, &self.config).map_err(|error| error.in_file(&uri))?);
        }
        Ok(Location { storage: Arc::clone(&self.connected[&scheme]), path, uri })
    }
}
