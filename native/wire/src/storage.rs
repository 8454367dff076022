//! Locations and the storage behind them.

use std::sync::Arc;
use std::time::Duration;

use icekeel_error::Result;
use icekeel_storage::{
    Bridge, Direct, ForeignFiles, HdfsConfig, Location, S3Config, StorageConfig, Store, Timeout, connect,
};

use crate::checks::{invalid, positive, required};
use crate::proto;
use crate::proto::store::Settings;

pub struct Storages {
    stores: Vec<Arc<Store>>,
    bridge: Option<Bridge>,
}

impl Storages {
    pub fn new(config: Option<proto::StorageConfig>, host: Option<Arc<dyn ForeignFiles>>) -> Result<Self> {
        let config = required(config, "storage")?;
        let limit = Duration::from_millis(positive(config.timeout_millis, "timeout")? as u64);
        let timeout = Timeout { limit, setting: "spark.icekeel.io.timeout" };
        let stores = config.stores.into_iter().enumerate().map(|(number, store)| {
            let storage = connect(&store.scheme, &storage_config(store.settings, timeout, config.umask));
            Store::new(number, storage.map(|tree| tree as _), store.has_fixed_user)
        });
        let bridge = host
            .zip(config.bridge_timeout_millis)
            .map(|(files, millis)| Bridge { files, timeout: Duration::from_millis(millis) });
        Ok(Self { stores: stores.collect(), bridge })
    }

    pub fn locate(&self, location: Option<proto::Location>) -> Result<Location> {
        let proto::Location { store, path, uri } = required(location, "location")?;
        let direct = store.map(|number| {
            if !path.starts_with('/') {
                return Err(invalid("the path is not absolute").in_file(&uri));
            }
            Ok(Direct { store: Arc::clone(required(self.stores.get(number as usize), "such store")?), path })
        });
        Ok(Location { direct: direct.transpose()?, bridge: self.bridge.clone(), uri })
    }
}

fn storage_config(settings: Option<Settings>, timeout: Timeout, umask: u32) -> StorageConfig {
    let mut config = StorageConfig { hdfs: None, s3: None, timeout, umask };
    match settings {
        Some(Settings::Hdfs(cluster)) => {
            config.hdfs = Some(HdfsConfig {
                nameservice: cluster.nameservice,
                name_nodes: cluster.name_nodes,
                client_options: cluster.client_options.into_iter().collect(),
                user: cluster.user,
                principal: cluster.principal,
                keytab: cluster.keytab,
            })
        }
        Some(Settings::S3(bucket)) => {
            config.s3 = Some(S3Config {
                bucket: bucket.name,
                endpoint: bucket.endpoint,
                region: bucket.region,
                is_path_style: bucket.is_path_style,
                access_key: bucket.access_key,
                secret_key: bucket.secret_key,
                session_token: bucket.session_token,
                trust_anchors: Some(bucket.trust_anchors),
            })
        }
        None => {}
    }
    config
}

pub fn scratch(message: Option<proto::Scratch>) -> Result<icekeel_storage::Scratch> {
    let proto::Scratch { directory, is_encrypted } = required(message, "place for spills")?;
    Ok(icekeel_storage::Scratch { directory: directory.into(), is_encrypted })
}
