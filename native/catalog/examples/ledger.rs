//! Keeps a table of numbers through the `iceberg` crate's API.
//!
//! Usage: `ledger TABLE KEY=VALUE… STEP…`. The pairs are catalog properties. A step is `create`, `load`,
//! `sum`, a number to append, or `+name` to add a column. Each is printed once it is done.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::Int64Type;
use arrow_array::{ArrayRef, Int64Array, RecordBatch, new_null_array};
use futures::TryStreamExt;
use iceberg::arrow::schema_to_arrow_schema;
use iceberg::spec::{DataFile, DataFileFormat, NestedField, PrimitiveType, Schema};
use iceberg::table::Table;
use iceberg::transaction::{AddColumn, ApplyTransactionAction, Transaction};
use iceberg::writer::base_writer::data_file_writer::DataFileWriterBuilder;
use iceberg::writer::file_writer::ParquetWriterBuilder;
use iceberg::writer::file_writer::location_generator::{DefaultFileNameGenerator, DefaultLocationGenerator};
use iceberg::writer::file_writer::rolling_writer::RollingFileWriterBuilder;
use iceberg::writer::{IcebergWriter, IcebergWriterBuilder};
use iceberg::{Catalog, CatalogBuilder, Result, TableCreation, TableIdent};
use icekeel_catalog::{HadoopCatalog, HadoopCatalogBuilder, is_outcome_unknown};

#[tokio::main]
async fn main() -> Result<()> {
    let mut arguments = std::env::args().skip(1);
    let name = TableIdent::from_strs(arguments.next().unwrap_or_default().split('.'))?;
    let (pairs, steps): (Vec<String>, Vec<String>) = arguments.partition(|argument| argument.contains('='));
    let properties =
        pairs.iter().filter_map(|pair| pair.split_once('=')).map(|(key, value)| (key.into(), value.into()));
    let catalog = HadoopCatalogBuilder::default().load("ledger", properties.collect()).await?;
    for step in steps {
        match run(&catalog, &name, &step).await {
            Err(error) if is_outcome_unknown(&error) => println!("unknown {step}"),
            outcome => println!("done {}", outcome?),
        }
    }
    Ok(())
}

async fn run(catalog: &HadoopCatalog, name: &TableIdent, step: &str) -> Result<String> {
    if step == "create" {
        let schema = Schema::builder()
            .with_fields([NestedField::optional(1, "id", PrimitiveType::Long.into()).into()])
            .build()?;
        catalog
            .create_table(
                &name.namespace,
                TableCreation::builder().name(name.name.clone()).schema(schema).build(),
            )
            .await?;
        return Ok(step.to_owned());
    }
    let table = catalog.load_table(name).await?;
    let change = Transaction::new(&table);
    let change = match step.strip_prefix('+') {
        _ if step == "load" => return Ok(step.to_owned()),
        _ if step == "sum" => return Ok(format!("sum {}", sum(&table).await?)),
        Some(column) => change
            .update_schema()
            .add_column(AddColumn::optional(column, PrimitiveType::String.into()))
            .apply(change),
        None => change.fast_append().add_data_files(write(&table, step.parse()?).await?).apply(change),
    };
    change?.commit(catalog).await.map(|_| step.to_owned())
}

async fn sum(table: &Table) -> Result<i64> {
    let batches: Vec<RecordBatch> =
        table.scan().select(["id"]).build()?.to_arrow().await?.try_collect().await?;
    Ok(batches.iter().flat_map(|batch| batch.column(0).as_primitive::<Int64Type>()).flatten().sum())
}

async fn write(table: &Table, number: i64) -> Result<Vec<DataFile>> {
    let schema = table.current_schema_ref();
    let arrow_schema = Arc::new(schema_to_arrow_schema(&schema)?);
    let mut columns: Vec<ArrayRef> =
        arrow_schema.fields().iter().map(|field| new_null_array(field.data_type(), 1)).collect();
    columns[0] = Arc::new(Int64Array::from(vec![number]));
    let files = RollingFileWriterBuilder::new_with_default_file_size(
        ParquetWriterBuilder::new(Default::default(), schema),
        table.file_io().clone(),
        DefaultLocationGenerator::new(table.metadata())?,
        DefaultFileNameGenerator::new(uuid::Uuid::new_v4().to_string(), None, DataFileFormat::Parquet),
    );
    let mut writer = DataFileWriterBuilder::new(files).build(None).await?;
    writer.write(RecordBatch::try_new(arrow_schema, columns)?).await?;
    writer.close().await
}
