//! A table's scan as DataFusion's source of rows.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use async_trait::async_trait;
use datafusion::arrow::array::{Array, RecordBatch};
use datafusion::arrow::datatypes::{Schema, SchemaRef};
use datafusion::catalog::{Session, TableProvider};
use datafusion::error::Result;
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::logical_expr::{Expr, TableProviderFilterPushDown, TableType};
use datafusion::physical_plan::ExecutionPlan;
use datafusion::physical_plan::stream::RecordBatchReceiverStreamBuilder;
use datafusion::physical_plan::streaming::{PartitionStream, StreamingTableExec};
use icekeel_memory::TaskMemory;
use icekeel_scan::{Predicate, Scan};
use icekeel_storage::Interrupt;

use super::external;
use super::predicate::predicate;
use super::threads::on_own_thread;
use crate::plan::ScanPlan;
use crate::shown::{present_all, shown_field, without_views};
use crate::table::Table;

const BATCHES_AHEAD: usize = 4;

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
        limit: Option<usize>,
    ) -> Result<Arc<dyn ExecutionPlan>> {
        let columns = projection.cloned().unwrap_or_else(|| (0..self.schema.fields().len()).collect());
        let schema = Arc::new(self.schema.project(&columns)?);
        let predicate =
            Predicate::And(filters.iter().map(|filter| predicate(filter, self.table.columns())).collect());
        let plan =
            ScanPlan::new(self.table.clone(), &columns, predicate, session.config().target_partitions());
        let plan = Arc::new(plan.await.map_err(external)?);
        let tasks = (0..plan.task_count()).map(|number| {
            Arc::new(Task {
                plan: Arc::clone(&plan),
                number,
                schema: Arc::clone(&schema),
                rows_read: Arc::clone(&self.rows_read),
            }) as _
        });
        Ok(Arc::new(StreamingTableExec::try_new(
            Arc::clone(&schema),
            tasks.collect(),
            None,
            [],
            false,
            limit,
        )?))
    }
}

#[derive(Clone)]
struct Task {
    plan: Arc<ScanPlan>,
    number: usize,
    schema: SchemaRef,
    rows_read: Arc<AtomicU64>,
}

impl fmt::Debug for Task {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "task {}", self.number)
    }
}

impl Task {
    /// Stops when `send` returns false.
    fn read(&self, send: impl Fn(RecordBatch) -> bool) -> Result<()> {
        let mut scan = Scan::new(
            self.plan.task(self.number).map_err(external)?,
            Interrupt::NEVER,
            TaskMemory::unlimited(),
        );
        while let Some(batch) = scan.next_batch().map_err(external)? {
            self.rows_read.fetch_add(batch.rows.len() as u64, Ordering::Relaxed);
            if !send(present_all(batch.rows.columns(), batch.rows.len(), &self.schema)?) {
                break;
            }
        }
        Ok(())
    }
}

impl PartitionStream for Task {
    fn schema(&self) -> &SchemaRef {
        &self.schema
    }

    /// A scan blocks its thread while it waits for storage.
    fn execute(&self, _: Arc<TaskContext>) -> SendableRecordBatchStream {
        let mut stream = RecordBatchReceiverStreamBuilder::new(Arc::clone(&self.schema), BATCHES_AHEAD);
        let (task, sender) = (self.clone(), stream.tx());
        stream.spawn(on_own_thread(move || task.read(|batch| sender.blocking_send(Ok(batch)).is_ok())));
        stream.build()
    }
}
