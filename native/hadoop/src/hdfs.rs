//! The NameNodes and the identity behind an HDFS authority.

use std::collections::BTreeMap;
use std::env;

use icekeel_error::{Error, Result};
use icekeel_storage::HdfsConfig;

use crate::Settings;

const DEFAULT_PORT: u16 = 8020;
const NAME_NODE_PROPERTY: &str = "hdfs.name-node";

/// The keys that `hdfs-native` reads. With no proxy provider it keeps to the active NameNode, where an
/// observer could hide the newest commit.
const PASSED_ON: [&str; 9] = [
    "dfs.client.block.write.replace-datanode-on-failure.",
    "dfs.client.failover.max.attempts",
    "dfs.client.failover.random.order",
    "dfs.client.failover.resolve",
    "dfs.client.failover.sleep.",
    "dfs.client.socket-timeout",
    "dfs.client.use.datanode.hostname",
    "dfs.data.transfer.protection",
    "hadoop.security.authentication",
];

/// `is_home` says whether the authority is the warehouse's, which `hdfs.name-node` describes.
pub fn hdfs_config(settings: &Settings, authority: &str, is_home: bool) -> Result<HdfsConfig> {
    let name = authority.split(':').next().unwrap_or_default();
    let listed = match settings.property(NAME_NODE_PROPERTY).filter(|_| is_home) {
        Some(nodes) => Some(nodes.split(',').map(|node| address(node, NAME_NODE_PROPERTY)).collect()),
        None => nameservice(settings, name).transpose(),
    };
    let (nameservice, name_nodes) = match listed.transpose()? {
        Some(nodes) => (name.to_owned(), nodes),
        None if authority.is_empty() => {
            return Err(Error::unsupported("the path has no host: name one, or set fs.defaultFS"));
        }
        None => (String::new(), vec![address(authority, "the location")?]),
    };
    let mut client_options = BTreeMap::new();
    for key in settings.hadoop.keys().filter(|key| PASSED_ON.iter().any(|known| key.starts_with(known))) {
        client_options.extend(settings.hadoop.get(key)?.map(|value| (key.to_owned(), value.to_lowercase())));
    }
    let own_user = || env::var("HADOOP_USER_NAME").ok().or_else(|| whoami::username().ok());
    let mut config = HdfsConfig {
        nameservice,
        name_nodes,
        client_options,
        user: settings.property("hdfs.user").unwrap_or_default(),
        principal: settings.property("hdfs.principal").unwrap_or_default(),
        keytab: settings.property("hdfs.keytab").unwrap_or_default(),
    };
    if config.user.is_empty() && !config.uses_kerberos() {
        config.user = own_user().unwrap_or_default();
    }
    Ok(config)
}

/// All of its NameNodes or an error, since a short list turns a failover into an outage.
fn nameservice(settings: &Settings, name: &str) -> Result<Option<Vec<String>>> {
    let at = |key: String| match settings.hadoop.get(&key)? {
        Some(text) => address(&text, &key),
        None => Err(Error::unsupported(format!("the nameservice {name} lacks {key}"))),
    };
    let Some(ids) = settings.hadoop.get(&format!("dfs.ha.namenodes.{name}"))? else {
        let is_known = settings.hadoop.get(&format!("dfs.client.failover.proxy.provider.{name}"))?.is_some();
        return is_known.then(|| at(format!("dfs.ha.namenodes.{name}")).map(|node| vec![node])).transpose();
    };
    let ids = ids.split(',').map(str::trim).filter(|id| !id.is_empty());
    ids.map(|id| at(format!("dfs.namenode.rpc-address.{name}.{id}"))).collect::<Result<_>>().map(Some)
}

fn address(text: &str, source: &str) -> Result<String> {
    let text = text.trim().trim_start_matches("hdfs://").trim_end_matches('/');
    let (host, port) = match text.rsplit_once(':').filter(|_| !text.ends_with(']')) {
        Some((host, port)) => (host, port.parse().ok()),
        None => (text, Some(DEFAULT_PORT)),
    };
    let is_host = !host.is_empty() && host.chars().all(|c| c.is_ascii_alphanumeric() || "._-[]:".contains(c));
    match port.filter(|_| is_host) {
        Some(port) => Ok(format!("{host}:{port}")),
        None => Err(Error::unsupported(format!("{source} does not give a NameNode as host:port"))),
    }
}
