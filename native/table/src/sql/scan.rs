//! A table's scan as DataFusion's source of rows.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use datafusion::arrow::array::{Array, RecordBatch};
use datafusion::arrow::datatypes::SchemaRef;
use datafusion::common::Statistics;
use datafusion::common::stats::Precision;
use datafusion::error::Result;
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_expr::EquivalenceProperties;
use datafusion::physical_plan::execution_plan::{Boundedness, EmissionType};
use datafusion::physical_plan::stream::RecordBatchReceiverStreamBuilder;
use datafusion::physical_plan::{DisplayAs, DisplayFormatType, ExecutionPlan, Partitioning, PlanProperties};
use icekeel_memory::TaskMemory;
use icekeel_scan::Scan;
use icekeel_storage::Interrupt;

use super::external;
use super::threads::on_own_thread;
use crate::plan::ScanPlan;
use crate::shown::present_all;

const BATCHES_AHEAD: usize = 4;

#[derive(Clone)]
pub struct ScanExec {
    plan: Arc<ScanPlan>,
    properties: Arc<PlanProperties>,
    rows_read: Arc<AtomicU64>,
}

impl ScanExec {
    pub fn new(plan: ScanPlan, schema: SchemaRef, rows_read: Arc<AtomicU64>) -> Self {
        let properties = PlanProperties::new(
            EquivalenceProperties::new(schema),
            Partitioning::UnknownPartitioning(plan.task_count()),
            EmissionType::Incremental,
            Boundedness::Bounded,
        );
        Self { plan: Arc::new(plan), properties: Arc::new(properties), rows_read }
    }

    /// Stops when `send` returns false.
    fn read(&self, task: usize, send: impl Fn(RecordBatch) -> bool) -> Result<()> {
        let task = self.plan.task(task).map_err(external)?;
        let mut scan = Scan::new(task, Interrupt::NEVER, TaskMemory::unlimited());
        while let Some(batch) = scan.next_batch().map_err(external)? {
            self.rows_read.fetch_add(batch.rows.len() as u64, Ordering::Relaxed);
            if !send(present_all(batch.rows.columns(), batch.rows.len(), &self.schema())?) {
                break;
            }
        }
        Ok(())
    }
}

impl fmt::Debug for ScanExec {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: tasks={}, most_rows={}", self.name(), self.plan.task_count(), self.plan.most_rows())
    }
}

impl DisplayAs for ScanExec {
    fn fmt_as(&self, _: DisplayFormatType, f: &mut fmt::Formatter) -> fmt::Result {
        fmt::Debug::fmt(self, f)
    }
}

impl ExecutionPlan for ScanExec {
    fn name(&self) -> &str {
        "IcekeelScan"
    }

    fn properties(&self) -> &Arc<PlanProperties> {
        &self.properties
    }

    fn children(&self) -> Vec<&Arc<dyn ExecutionPlan>> {
        Vec::new()
    }

    fn with_new_children(self: Arc<Self>, _: Vec<Arc<dyn ExecutionPlan>>) -> Result<Arc<dyn ExecutionPlan>> {
        Ok(self)
    }

    /// By these a join holds its smaller side. Never exact, or DataFusion would answer a count from them.
    fn partition_statistics(&self, task: Option<usize>) -> Result<Arc<Statistics>> {
        let rows = self.plan.most_rows() as usize / task.map_or(1, |_| self.plan.task_count());
        Ok(Arc::new(Statistics::new_unknown(&self.schema()).with_num_rows(Precision::Inexact(rows))))
    }

    /// A scan blocks its thread while it waits for storage.
    fn execute(&self, task: usize, _: Arc<TaskContext>) -> Result<SendableRecordBatchStream> {
        let mut stream = RecordBatchReceiverStreamBuilder::new(self.schema(), BATCHES_AHEAD);
        let (scan, sender) = (self.clone(), stream.tx());
        stream.spawn(on_own_thread(move || scan.read(task, |batch| sender.blocking_send(Ok(batch)).is_ok())));
        Ok(stream.build())
    }
}
