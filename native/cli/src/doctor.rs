//! Takes the steps of a read one by one, and stops at the first that fails.

use std::collections::HashMap;
use std::io::Write;
use std::time::Duration;
use std::{env, fs};

use icekeel_hadoop_conf::{FileSystems, Settings};
use icekeel_hadoop_tables::Warehouse;
use icekeel_storage::{HdfsConfig, name_node_role};
use icekeel_table::{Layout, Moment, Selection, Session, Table};
use tokio::net::TcpStream;

use crate::Outcome;
use crate::arguments::levels;
use crate::output::printable;

const CONNECT_LIMIT: Duration = Duration::from_secs(5);

struct Report<W>(W);

impl<W: Write> Report<W> {
    fn line(&mut self, verdict: &str, step: &str, detail: &str) -> Outcome {
        writeln!(self.0, "{verdict:<6}  {step:<13}  {}", printable(detail))?;
        Ok(self.0.flush()?)
    }

    fn step<T>(
        &mut self,
        step: &str,
        outcome: Result<T, impl ToString>,
        detail: impl Fn(&T) -> String,
    ) -> Outcome<T> {
        match outcome {
            Ok(value) => self.line("ok", step, &detail(&value)).map(|()| value),
            Err(error) => {
                self.line("FAILED", step, &error.to_string())?;
                Err(format!("the step '{step}' failed: {}", error.to_string()).into())
            }
        }
    }
}

pub async fn run(
    mut properties: HashMap<String, String>,
    table: Option<&str>,
    out: &mut impl Write,
) -> Outcome {
    let report = &mut Report(out);
    properties.entry("io.timeout-ms".into()).or_insert("10000".into());
    let opened = Settings::new(properties)
        .and_then(|settings| FileSystems::new(settings, None))
        .and_then(Warehouse::new);
    let warehouse =
        report.step("configuration", opened, |warehouse| match &warehouse.files.settings.directory {
            Some(directory) => directory.display().to_string(),
            None => "none, since HADOOP_CONF_DIR is not set".into(),
        })?;
    let files = &warehouse.files;
    let named =
        table.filter(|name| name.contains('/')).map(str::to_owned).or(files.settings.property("warehouse"));
    let location = named.unwrap_or("/".into());
    let place = report.step("location", files.place(&location), |place| place.uri().to_owned())?;
    if let Some(cluster) = files.cluster_of(&location)? {
        report.line("ok", "identity", &identity(&cluster))?;
        let mut any = Err("no NameNode takes connections");
        for address in &cluster.name_nodes {
            match tokio::time::timeout(CONNECT_LIMIT, TcpStream::connect(address))
                .await
                .unwrap_or_else(|late| Err(late.into()))
            {
                Ok(_) => {
                    let role = name_node_role(&cluster, address, files.settings.timeout()?).await;
                    let role =
                        role.map_or_else(|error| format!("its role is not known: {error}"), str::to_owned);
                    any = report.line("ok", "NameNode", &format!("{address}: {role}")).map(Ok)?;
                }
                Err(error) => report.line("down", "NameNode", &format!("{address}: {error}"))?,
            }
        }
        report.step("connection", any, |()| "a NameNode takes connections".into())?;
    }
    if table.is_none_or(|name| !name.contains('/')) {
        report.step("listing", place.list().await, |entries| format!("{} entries", entries.len()))?;
    }
    if let Some(name) = table {
        let loaded = Table::load(&warehouse, &levels(name), &Moment::Now).await;
        let table = report.step("metadata", loaded, |table| table.metadata_location.clone())?;
        let read = has_rows(warehouse.clone(), table).await;
        report.step("data", read, |has_rows| {
            if *has_rows { "a row was read" } else { "the table is empty" }.into()
        })?;
    }
    Ok(())
}

/// Reads no further than the first batch.
async fn has_rows(warehouse: Warehouse, table: Table) -> Outcome<bool> {
    let query = Session::new(warehouse)?.read(table, Selection::default()).await?;
    Ok(query.run(Layout::Any).await?.next().await?.is_some())
}

fn identity(cluster: &HdfsConfig) -> String {
    let HdfsConfig { user, principal, keytab, .. } = cluster;
    if !cluster.uses_kerberos() {
        return format!("{user}, by simple authentication");
    }
    let login = if keytab.is_empty() {
        cached_login()
    } else {
        format!("{principal}, by Kerberos with the keytab {keytab}")
    };
    let tokens = env::var("HADOOP_TOKEN_FILE_LOCATION").ok().filter(|file| fs::exists(file).unwrap_or(false));
    let tokens = tokens.map(|file| format!("a token in {file} if one fits, else ")).unwrap_or_default();
    format!("{tokens}{login}{}", if user.is_empty() { String::new() } else { format!(", acting as {user}") })
}

/// Only MIT's tool can read every kind of ticket cache.
fn cached_login() -> String {
    let cache = env::var("KRB5CCNAME")
        .map_or("the default ticket cache".into(), |name| format!("the ticket cache {name}"));
    let listed = std::process::Command::new("klist").env("LC_ALL", "C").output();
    let text = listed.as_ref().map(|listed| String::from_utf8_lossy(&listed.stdout)).unwrap_or_default();
    match text.lines().find_map(|line| line.strip_prefix("Default principal: ")) {
        Some(principal) => format!("{principal}, by Kerberos with {cache}"),
        None if listed.is_ok() => format!("nobody, since Kerberos has no login in {cache}: run kinit"),
        None => format!("the Kerberos login in {cache}, which klist would name if it were installed"),
    }
}
