//! The process's `hdfs-native` clients, one for each cluster and user.

use std::collections::{BTreeMap, HashMap};
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex, PoisonError};

use hdfs_native::{Client, ClientBuilder};
use icekeel_error::{Error, Result};

use super::failure::classify;
use crate::runtime::RUNTIME;
use crate::{PerProcess, Timeout};

const SOCKET_TIMEOUT: &str = "dfs.client.socket-timeout";
const DEFAULT_SOCKET_TIMEOUT_MILLIS: u128 = 60_000;

/// A frozen DataNode costs a read up to three socket timeouts, two of them on cached connections. The next
/// replica must have its turn before the read's deadline.
const SOCKET_TIMEOUTS_PER_DEADLINE: u128 = 4;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct HdfsConfig {
    /// Empty for a lone NameNode.
    pub nameservice: String,
    /// `host:port`, in failover order.
    pub name_nodes: Vec<String>,
    pub client_options: BTreeMap<String, String>,
    /// Empty for the Kerberos login's own.
    pub user: String,
    /// Empty unless the user holds a Kerberos login. Naming it keeps another login in the process's ticket
    /// cache from being taken for it.
    pub principal: String,
    /// Empty for a login from the ticket cache.
    pub keytab: String,
}

impl HdfsConfig {
    pub fn uses_kerberos(&self) -> bool {
        self.client_options
            .get("hadoop.security.authentication")
            .is_some_and(|method| method.eq_ignore_ascii_case("kerberos"))
    }

    /// Adds the client's own keys for the deadline and the umask.
    pub(super) fn with_limits(&self, timeout: Timeout, umask: u32) -> Self {
        let deadline = timeout.limit.as_millis();
        let wanted = self.client_options.get(SOCKET_TIMEOUT).and_then(|millis| millis.parse().ok());
        let socket_timeout = match wanted.unwrap_or(DEFAULT_SOCKET_TIMEOUT_MILLIS) {
            0 => u128::MAX,
            millis => millis,
        };
        let socket_timeout = socket_timeout.min(deadline / SOCKET_TIMEOUTS_PER_DEADLINE).max(1);
        let mut config = self.clone();
        config.client_options.extend([
            (SOCKET_TIMEOUT.to_owned(), socket_timeout.to_string()),
            // Our deadline comes first. This one ends the client's own calls, which renew leases.
            ("ipc.client.rpc-timeout.ms".to_owned(), (2 * deadline).to_string()),
            ("fs.permissions.umask-mode".to_owned(), format!("{:03o}", umask & 0o777)),
        ]);
        if !self.uses_kerberos() {
            // Java's client ignores it here, and this one would refuse to connect.
            config.client_options.remove("hadoop.rpc.protection");
        }
        config
    }
}

/// A client that has written is never freed, so clients are shared instead of made for each task.
static CLUSTERS: PerProcess<Mutex<HashMap<HdfsConfig, Arc<Cluster>>>> = PerProcess::new(Mutex::default);

pub(crate) struct Cluster {
    config: HdfsConfig,
    current: Mutex<Connection>,
    /// Whether its DataNodes have been seen to report a block later than the next one was written.
    pub reports_blocks_late: AtomicBool,
}

#[derive(Clone)]
pub(crate) struct Connection {
    pub client: Client,
    /// How many clients were given up before this one, and so which NameNode it tries first.
    generation: usize,
}

impl Cluster {
    pub fn shared(config: HdfsConfig) -> Result<Arc<Self>> {
        let mut clusters = CLUSTERS.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(cluster) = clusters.get(&config) {
            return Ok(Arc::clone(cluster));
        }
        let current = Mutex::new(connect(&config, 0)?);
        let cluster = Arc::new(Self { config: config.clone(), current, reports_blocks_late: false.into() });
        clusters.insert(config, Arc::clone(&cluster));
        Ok(cluster)
    }

    pub fn connection(&self) -> Connection {
        self.current.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    /// Replaces a client whose call timed out. After a timeout of its own it would ask a frozen NameNode
    /// once more for a read, and stay with it for a write.
    pub fn give_up(&self, stuck: &Connection) -> Result<()> {
        let mut current = self.current.lock().unwrap_or_else(PoisonError::into_inner);
        if current.generation == stuck.generation {
            *current = connect(&self.config, stuck.generation + 1)?;
        }
        Ok(())
    }
}

pub(super) fn connect(config: &HdfsConfig, generation: usize) -> Result<Connection> {
    let HdfsConfig { nameservice, name_nodes, client_options, user, principal, keytab } = config;
    let first = name_nodes.first().ok_or_else(|| Error::internal("the plan names no NameNode"))?;
    let mut options = client_options.clone();
    let mut ids: Vec<String> = (0..name_nodes.len()).map(|index| format!("nn{index}")).collect();
    for (id, address) in ids.iter().zip(name_nodes) {
        options.insert(format!("dfs.namenode.rpc-address.{nameservice}.{id}"), address.clone());
    }
    ids.rotate_left(generation % name_nodes.len());
    options.insert(format!("dfs.ha.namenodes.{nameservice}"), ids.join(","));
    let mut builder = ClientBuilder::new();
    if !principal.is_empty() {
        builder = builder.with_kerberos_principal(principal);
    }
    if !keytab.is_empty() {
        builder = builder.with_kerberos_keytab(keytab);
    }
    if !user.is_empty() {
        builder = builder.with_user(user);
    }
    let client = builder
        .with_url(format!("hdfs://{}", if nameservice.is_empty() { first } else { nameservice }))
        // The caller has resolved Hadoop's XML. The client's own reader would misread it.
        .with_config_dir("/dev/null")
        .with_config(options)
        .with_io_runtime(RUNTIME.handle().clone())
        .build()
        .map_err(classify)?;
    Ok(Connection { client, generation })
}
