//! A table as DataFusion's planner sees it.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use async_trait::async_trait;
use datafusion::arrow::datatypes::{Schema, SchemaRef};
use datafusion::catalog::{Session, TableProvider};
use datafusion::error::Result;
use datafusion::logical_expr::{Expr, TableProviderFilterPushDown, TableType};
use datafusion::physical_plan::ExecutionPlan;
use icekeel_scan::Predicate;

use super::external;
use super::predicate::predicate;
use super::scan::ScanExec;
use crate::plan::ScanPlan;
use crate::shown::{shown_field, without_views};
use crate::table::Table;

pub struct IcebergTable {
    table: Table,
    schema: SchemaRef,
    rows_read: Arc<AtomicU64>,
}

impl IcebergTable {
    pub fn new(table: Table, rows_read: Arc<AtomicU64>) -> Self {
        let fields: Vec<_> = table.columns().iter().map(shown_field).collect();
        Self { schema: Arc::new(Schema::new(fields)), table, rows_read }
    }

    /// For a read whose rows leave the process as they are, so that they are converted only once.
    pub fn without_views(self) -> Self {
        let fields: Vec<_> = self.schema.fields().iter().map(without_views).collect();
        Self { schema: Arc::new(Schema::new(fields)), ..self }
    }
}

impl fmt::Debug for IcebergTable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.table.metadata_location)
    }
}

#[async_trait]
impl TableProvider for IcebergTable {
    fn schema(&self) -> SchemaRef {
        Arc::clone(&self.schema)
    }

    fn table_type(&self) -> TableType {
        TableType::Base
    }

    fn supports_filters_pushdown(&self, filters: &[&Expr]) -> Result<Vec<TableProviderFilterPushDown>> {
        Ok(vec![TableProviderFilterPushDown::Inexact; filters.len()])
    }

    async fn scan(
        &self,
        session: &dyn Session,
        projection: Option<&Vec<usize>>,
        filters: &[Expr],
        _limit: Option<usize>,
    ) -> Result<Arc<dyn ExecutionPlan>> {
        let columns = projection.cloned().unwrap_or_else(|| (0..self.schema.fields().len()).collect());
        let schema = Arc::new(self.schema.project(&columns)?);
        let predicate =
            Predicate::And(filters.iter().map(|filter| predicate(filter, self.table.columns())).collect());
        let plan =
            ScanPlan::new(self.table.clone(), &columns, predicate, session.config().target_partitions());
        Ok(Arc::new(ScanExec::new(plan.await.map_err(external)?, schema, Arc::clone(&self.rows_read))))
    }
}
