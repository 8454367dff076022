//! A planned query, and the batches of one run of it.

use std::collections::HashSet;
use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::datatypes::{Field, FieldRef, Schema, SchemaRef};
use datafusion::common::runtime::JoinSet;
use datafusion::error::{DataFusionError, Result};
use datafusion::execution::SendableRecordBatchStream;
use datafusion::prelude::DataFrame;
use futures::TryStreamExt;
use icekeel_error::Error;
use icekeel_hadoop_tables::CatalogResult;
use tokio::sync::mpsc;

use super::explain;
use super::threads::on_large_stack;
use crate::shown::{present_all, without_views};

#[derive(Clone, Copy)]
pub enum Layout {
    /// As DataFusion gives it, with strings and bytes as views.
    Any,
    /// For other programs: no views, and no two columns of one name.
    Plain,
}

pub struct Query(Arc<DataFrame>);

/// Dropping it stops the run.
pub struct Rows {
    batches: mpsc::Receiver<RecordBatch>,
    /// One for each of the plan's partitions.
    senders: JoinSet<Result<()>>,
}

impl Query {
    pub(super) fn new(frame: DataFrame) -> Self {
        Self(Arc::new(frame))
    }

    pub fn schema(&self, layout: Layout) -> SchemaRef {
        let schema = self.0.schema().inner();
        let plain = |(field, name)| Field::clone(&without_views(field)).with_name(name).with_nullable(true);
        match layout {
            Layout::Any => Arc::clone(schema),
            Layout::Plain => Arc::new(Schema::new(
                schema.fields().iter().zip(distinct_names(schema)).map(plain).collect::<Vec<_>>(),
            )),
        }
    }

    pub async fn run(&self, layout: Layout) -> CatalogResult<Rows> {
        let frame = Arc::clone(&self.0);
        let schema = matches!(layout, Layout::Plain).then(|| self.schema(layout));
        on_large_stack(async move || {
            let ((sender, batches), mut senders) = (mpsc::channel(1), JoinSet::new());
            for partition in DataFrame::clone(&frame).execute_stream_partitioned().await? {
                senders.spawn(send(partition, schema.clone(), sender.clone()));
            }
            Ok(Rows { batches, senders })
        })
        .await
    }
}

async fn send(
    mut partition: SendableRecordBatchStream,
    schema: Option<SchemaRef>,
    sender: mpsc::Sender<RecordBatch>,
) -> Result<()> {
    while let Some(mut batch) = partition.try_next().await? {
        if let Some(schema) = &schema {
            batch = present_all(batch.columns(), batch.num_rows(), schema)?;
        }
        sender.send(batch).await.map_err(|_| DataFusionError::Execution("nobody reads the rows".into()))?;
    }
    Ok(())
}

impl Rows {
    /// It gives `None` only once every partition has ended well. Dropping the future loses no batch.
    pub async fn next(&mut self) -> CatalogResult<Option<RecordBatch>> {
        loop {
            tokio::select! {
                biased;
                Some(ended) = self.senders.join_next() => ended.map_err(Error::internal)?.map_err(explain)?,
                Some(batch) = self.batches.recv() => return Ok(Some(batch)),
                else => return Ok(None),
            }
        }
    }
}

/// A second `id` becomes `id_2`, or the next such name that is free.
pub fn distinct_names(schema: &Schema) -> Vec<String> {
    let (mut taken, mut seen): (HashSet<String>, _) =
        (schema.fields().iter().map(|field| field.name().clone()).collect(), HashSet::new());
    let name = |field: &FieldRef| {
        if seen.insert(field.name().clone()) {
            return field.name().clone();
        }
        (2..)
            .map(|number| format!("{}_{number}", field.name()))
            .find(|name| taken.insert(name.clone()))
            .unwrap_or_default()
    };
    schema.fields().iter().map(name).collect()
}
