//! The process's `hdfs-native` clients, one for each cluster and user.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, LazyLock, Mutex, PoisonError};

use hdfs_native::{Client, ClientBuilder, HdfsError};
use icekeel_error::{Error, ErrorKind, Result};

use crate::runtime::RUNTIME;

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
        self.client_options.get("hadoop.security.authentication").is_some_and(|method| method == "kerberos")
    }
}

/// A client that has written is never freed, so clients are shared instead of made for each task.
static CLUSTERS: LazyLock<Mutex<HashMap<HdfsConfig, Arc<Cluster>>>> = LazyLock::new(Mutex::default);

pub(crate) struct Cluster {
    config: HdfsConfig,
    current: Mutex<Connection>,
}

#[derive(Clone)]
pub(crate) struct Connection {
    pub client: Client,
    /// How many clients were given up before this one, and so which NameNode it tries first.
    generation: usize,
}

impl Cluster {
    pub fn shared(config: &HdfsConfig) -> Result<Arc<Self>> {
        let mut clusters = CLUSTERS.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(cluster) = clusters.get(config) {
            return Ok(Arc::clone(cluster));
        }
        let cluster = Arc::new(Self { config: config.clone(), current: Mutex::new(connect(config, 0)?) });
        clusters.insert(config.clone(), Arc::clone(&cluster));
        Ok(cluster)
    }

    pub fn connection(&self) -> Connection {
        self.current.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    /// Replaces a client whose call timed out. The client has no timeout of its own, so it would stay
    /// with a frozen NameNode for good.
    pub fn give_up(&self, stuck: &Connection) -> Result<()> {
        let mut current = self.current.lock().unwrap_or_else(PoisonError::into_inner);
        if current.generation == stuck.generation {
            *current = connect(&self.config, stuck.generation + 1)?;
        }
        Ok(())
    }
}

fn connect(config: &HdfsConfig, generation: usize) -> Result<Connection> {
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

pub(crate) fn classify(error: HdfsError) -> Error {
    let missing = || Error::new(ErrorKind::NotFound, "the file does not exist");
    match &error {
        HdfsError::FileNotFound(_) => missing(),
        HdfsError::RPCError(class, message) | HdfsError::FatalRPCError(class, message) => {
            // The rest of the message is the NameNode's stack trace.
            let cause = format!("{class}: {}", message.lines().next().unwrap_or_default());
            match class.rsplit('.').next() {
                Some("FileNotFoundException") => missing(),
                Some("InvalidToken" | "SecretManager$InvalidToken" | "SaslException") => {
                    // The message would quote the token's identifier.
                    Error::new(ErrorKind::Unauthenticated, format!("authentication failed: {class}"))
                }
                Some("AccessControlException") if message.contains("authentication is not enabled") => {
                    Error::new(ErrorKind::Unauthenticated, format!("authentication failed: {cause}"))
                }
                Some("AccessControlException" | "AuthorizationException") => {
                    Error::new(ErrorKind::Denied, cause)
                }
                _ => Error::new(ErrorKind::Io, cause),
            }
        }
        HdfsError::SASLError(_) | HdfsError::GSSAPIError(..) | HdfsError::NoSASLMechanism => {
            Error::new(ErrorKind::Unauthenticated, format!("authentication failed: {error}"))
        }
        // The full text lists every replica's capacity figures.
        HdfsError::DataTransferError(text) if text.starts_with("All DataNodes failed") => {
            Error::new(ErrorKind::Io, "no DataNode could serve one of the file's blocks intact")
        }
        HdfsError::UnsupportedFeature(_) | HdfsError::UnsupportedErasureCodingPolicy(_) => {
            Error::unsupported(error)
        }
        _ => Error::new(ErrorKind::Io, error),
    }
}
