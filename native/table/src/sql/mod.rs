//! SQL: DataFusion over our own scan.

mod chains;
mod inspection;
mod memory;
mod metadata_tables;
mod names;
mod numbers;
mod predicate;
mod provider;
mod rows;
mod scan;
mod syntax;
mod threads;

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use datafusion::error::{DataFusionError, Result};
use datafusion::execution::runtime_env::{RuntimeEnv, RuntimeEnvBuilder};
use datafusion::execution::{SessionState, SessionStateBuilder};
use datafusion::optimizer::analyzer::resolve_grouping_function::ResolveGroupingFunction;
use datafusion::prelude::{DataFrame, SQLOptions, SessionConfig, SessionContext};
use datafusion::sql::parser::Statement;
use icekeel_error::{Error, ErrorKind};
use icekeel_hadoop_tables::{CatalogError, CatalogResult, Warehouse};

use self::memory::Budget;
use self::names::{Catalogs, PRESENT};
use self::numbers::SparkNumbers;
pub use self::rows::{Layout, Query, Rows, distinct_names};
use self::threads::on_large_stack;
use crate::table::Table;

/// Some columns and rows of one table. Names are matched exactly.
#[derive(Default)]
pub struct Selection {
    pub columns: Option<Vec<String>>,
    /// A condition in SQL.
    pub filter: Option<String>,
}

/// Plans queries that share one limit on memory. Its calls may be awaited on any runtime.
#[derive(Clone)]
pub struct Session {
    warehouse: Warehouse,
    budget: Budget,
    runtime: Arc<RuntimeEnv>,
    rows_read: Arc<AtomicU64>,
}

impl Session {
    pub fn new(warehouse: Warehouse) -> CatalogResult<Self> {
        let budget = Budget::of(&warehouse.files.settings)?;
        let runtime =
            RuntimeEnvBuilder::new().with_memory_pool(budget.pool()).with_max_temp_directory_size(u64::MAX);
        Ok(Self {
            warehouse,
            budget,
            runtime: runtime.build_arc().map_err(explain)?,
            rows_read: Arc::default(),
        })
    }

    pub fn rows_read(&self) -> u64 {
        self.rows_read.load(Ordering::Relaxed)
    }

    /// They go when the last query does, unless the process ends first.
    pub fn spill_directories(&self) -> Vec<PathBuf> {
        self.runtime.disk_manager.temp_dir_paths()
    }

    /// The tables are loaded now, so every run of the query sees the same snapshots.
    pub async fn sql(&self, text: &str) -> CatalogResult<Query> {
        let (session, text) = (self.clone(), text.to_owned());
        on_large_stack(async move || {
            let (statement, state) = (syntax::parse(&text)?, session.state(None));
            match inspection::answer(&statement, &session.warehouse).await? {
                Some(rows) => Ok(Query::new(SessionContext::new_with_state(state).read_batch(rows)?)),
                None => plan(statement, state).await,
            }
        })
        .await
    }

    pub async fn read(&self, table: Table, selection: Selection) -> CatalogResult<Query> {
        let session = self.clone();
        on_large_stack(async move || plan(syntax::selecting(&selection)?, session.state(Some(table))).await)
            .await
    }

    fn state(&self, given: Option<Table>) -> SessionState {
        let mut config = SessionConfig::new()
            .with_create_default_catalog_and_schema(false)
            .with_default_catalog_and_schema(PRESENT, "")
            .with_target_partitions(self.budget.threads);
        let parser = &mut config.options_mut().sql_parser;
        // As in Spark, 0.05 is a decimal.
        parser.parse_float_as_decimal = true;
        parser.enable_ident_normalization = given.is_none();
        let catalogs =
            Catalogs { warehouse: self.warehouse.clone(), given, rows_read: Arc::clone(&self.rows_read) };
        SessionStateBuilder::new_with_default_features()
            .with_config(config)
            .with_runtime_env(Arc::clone(&self.runtime))
            .with_catalog_list(Arc::new(catalogs))
            .with_analyzer_rules(vec![Arc::new(ResolveGroupingFunction::new()), Arc::new(SparkNumbers)])
            .build()
    }
}

async fn plan(mut statement: Statement, state: SessionState) -> Result<Query> {
    syntax::prepare(&mut statement)?;
    let plan = state.statement_to_plan(statement).await?;
    SQLOptions::new()
        .with_allow_ddl(false)
        .with_allow_dml(false)
        .with_allow_statements(false)
        .verify_plan(&plan)?;
    Ok(Query::new(DataFrame::new(state, plan)))
}

/// Carries one of our errors through DataFusion.
fn external(error: impl Into<CatalogError>) -> DataFusionError {
    DataFusionError::External(Box::new(error.into()))
}

fn refuse<T>(reason: impl Into<String>) -> Result<T> {
    Err(external(CatalogError::Refused(reason.into())))
}

fn explain(error: DataFusionError) -> CatalogError {
    match error.find_root() {
        DataFusionError::External(cause) => {
            cause.downcast_ref().cloned().unwrap_or_else(|| CatalogError::Refused(cause.to_string()))
        }
        full @ DataFusionError::ResourcesExhausted(_) => Error::new(ErrorKind::Memory, full).into(),
        failure @ DataFusionError::IoError(_) => Error::new(ErrorKind::Io, failure).into(),
        other => CatalogError::Refused(other.to_string()),
    }
}
