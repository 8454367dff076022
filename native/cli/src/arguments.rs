//! The command line's grammar and help.

use std::collections::HashMap;
use std::path::PathBuf;

use clap::{Args, Parser, Subcommand, ValueEnum};

const EXAMPLES: &str = "Examples:
  icekeel ls --warehouse hdfs://cluster/warehouse
  icekeel describe --warehouse hdfs://cluster/warehouse db.orders
  icekeel sql --warehouse hdfs://cluster/warehouse \"select count(*) from db.orders\"
  icekeel doctor --warehouse hdfs://cluster/warehouse

Hadoop's configuration is read from HADOOP_CONF_DIR.";

const SQL_EXAMPLES: &str = "Examples:
  icekeel sql --warehouse /data/warehouse \"select city, sum(total) from db.orders group by city\"
  icekeel sql --format csv \"select * from 'hdfs://cluster/warehouse/db/orders'\" > orders.csv
  icekeel sql --warehouse /data/warehouse \"select * from db.orders version as of 'audit'\"
  icekeel sql --warehouse /data/warehouse --format parquet --output orders.parquet < query.sql";

/// Reads Iceberg tables that are kept as directories, on HDFS, an object store or local disk. It changes nothing.
#[derive(Parser)]
#[command(name = "icekeel", version, after_help = EXAMPLES)]
pub struct Arguments {
    /// The directory that holds the namespaces. A table named by its location needs none
    #[arg(long, global = true, env = "ICEKEEL_WAREHOUSE", hide_env_values = true, value_name = "URL")]
    warehouse: Option<String>,
    /// A catalog property, such as hdfs.user=etl or hadoop.fs.defaultFS=hdfs://cluster
    #[arg(long, short = 'p', global = true, value_name = "KEY=VALUE", value_parser = key_and_value)]
    property: Vec<(String, String)>,
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    /// Runs a query in DataFusion's SQL
    #[command(after_help = SQL_EXAMPLES)]
    Sql {
        #[command(flatten)]
        style: Style,
        /// Without one, or with -, it is read from standard input
        query: Option<String>,
    },
    /// Lists the namespaces and tables in the warehouse, or in one namespace
    #[command(after_help = "Example:\n  icekeel ls --warehouse /data/warehouse db")]
    Ls { namespace: Option<String> },
    /// Shows a table's schema, partitioning, size and snapshots
    #[command(after_help = "Example:\n  icekeel describe hdfs://cluster/warehouse/db/orders")]
    Describe {
        /// A name, a directory or a metadata file
        table: String,
    },
    /// Shows the NameNodes and the identity in use, and the first step that fails
    #[command(after_help = "Example:\n  icekeel doctor --warehouse hdfs://cluster/warehouse db.orders")]
    Doctor {
        /// Also loads this table, and reads a row of it
        table: Option<String>,
    },
    /// Prints the licences of the libraries in this program
    Licenses,
}

#[derive(Args)]
pub struct Style {
    #[arg(long, default_value = "table")]
    pub format: Format,
    /// Writes to this file, which changes only if the query succeeds
    #[arg(long, short = 'o', value_name = "FILE", required_if_eq("format", "parquet"))]
    pub output: Option<PathBuf>,
    /// In CSV, leaves text as it is, even where a spreadsheet would run it as a formula
    #[arg(long)]
    pub exact: bool,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Format {
    /// Aligned columns
    Table,
    /// With a header
    Csv,
    /// One object on each line
    Json,
    /// One file, which --output names
    Parquet,
}

fn key_and_value(text: &str) -> Result<(String, String), &'static str> {
    text.split_once('=').map(|(key, value)| (key.to_owned(), value.to_owned())).ok_or("it has no =")
}

impl Arguments {
    pub fn properties(&self) -> HashMap<String, String> {
        self.property
            .iter()
            .cloned()
            .chain(self.warehouse.clone().map(|url| ("warehouse".to_owned(), url)))
            .collect()
    }
}

/// Splits a name at the dots outside double quotes. A location stays whole.
pub fn levels(name: &str) -> Vec<String> {
    if name.contains('/') {
        return vec![name.to_owned()];
    }
    let mut is_quoted = false;
    let parts = name.split(|letter| {
        is_quoted ^= letter == '"';
        letter == '.' && !is_quoted
    });
    parts.map(|part| part.trim_matches('"').to_owned()).collect()
}
