//! Tells what one NameNode does, by how it answers a read.

use hdfs_native::HdfsError;
use icekeel_error::Result;

use super::HdfsConfig;
use super::cluster::connect;
use super::failure::{classify, remote_class};
use crate::{Timeout, within};

/// The call that asks for the role outright is for administrators. An observer turns down a client that does not
/// follow its state, and says why.
pub async fn name_node_role(cluster: &HdfsConfig, address: &str, timeout: Timeout) -> Result<&'static str> {
    let mut alone = HdfsConfig { name_nodes: vec![address.to_owned()], ..cluster.with_limits(timeout, 0) };
    alone.client_options.retain(|key, _| !key.starts_with("dfs.client.failover."));
    alone.client_options.insert("dfs.client.failover.max.attempts".into(), "0".into());
    let client = connect(&alone, 0)?.client;
    within(timeout, async {
        match client.get_file_info("/").await {
            Ok(_) => Ok("active"),
            Err(error) => match (&error, remote_class(&error)) {
                (
                    HdfsError::RPCError(_, text) | HdfsError::FatalRPCError(_, text),
                    Some("StandbyException"),
                ) => {
                    let reason = text.lines().next().unwrap_or_default().to_lowercase();
                    Ok(if reason.contains("observer") { "observer" } else { "standby" })
                }
                _ => Err(classify(error)),
            },
        }
    })
    .await
}
