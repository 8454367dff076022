//! One open data file.

use std::ops::Range;
use std::sync::Arc;

use icekeel_error::{Error, ErrorKind, Result};
use icekeel_storage::Spool;
use parquet::errors::ParquetError;
use parquet::file::metadata::KeyValue;
use parquet::file::properties::{WriterProperties, WriterPropertiesPtr};
use parquet::file::reader::Length;
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::types::{SchemaDescriptor, Type};

use crate::bounds::Bounds;
use crate::column::ColumnEncoder;
use crate::physical::{Input, Physical};
use crate::task::{ColumnStatistics, DataFile, WriteTask};

/// parquet-java ignores the statistics of a writer whose name is not of this form.
const CREATED_BY: &str = concat!("Icekeel version ", env!("CARGO_PKG_VERSION"));

/// About what `parquet` holds for a column chunk and for a page, until the footer is written.
const CHUNK_METADATA_BYTES: usize = 1536;
const PAGE_METADATA_BYTES: usize = 128;
const FILE_WRITER_BYTES: usize = 16 << 10;

/// What all of a task's files have in common.
pub struct FileFormat {
    pub task: WriteTask,
    physicals: Vec<Physical>,
    schema: SchemaDescriptor,
    properties: WriterPropertiesPtr,
}

impl FileFormat {
    pub fn new(task: WriteTask) -> Result<Self> {
        let physicals: Vec<_> = task.columns.iter().map(Physical::of).collect::<Result<_>>()?;
        let columns = physicals
            .iter()
            .zip(&task.columns)
            .map(|(physical, field)| physical.declare(field).map(Arc::new));
        let root = Type::group_type_builder("table").with_fields(columns.collect::<Result<_>>()?).build();
        let properties =
            WriterProperties::builder().set_created_by(CREATED_BY.into()).set_key_value_metadata(Some(vec![
                KeyValue::new("iceberg.schema".into(), task.schema_json.clone()),
            ]));
        let schema = SchemaDescriptor::new(Arc::new(root.map_err(Error::internal)?));
        Ok(Self { task, physicals, schema, properties: Arc::new(properties.build()) })
    }

    fn encoders(&self) -> Vec<ColumnEncoder> {
        let columns = self.physicals.iter().zip(&self.task.columns);
        columns
            .map(|(&physical, field)| ColumnEncoder::new(physical, !field.required, &self.task.layout))
            .collect()
    }
}

pub struct OpenFile {
    pub rows: u64,
    /// The open row group. Empty between groups.
    encoders: Vec<ColumnEncoder>,
    /// Absent until the first row group is done, which keeps a file with few rows small in memory.
    written: Option<Box<Written>>,
}

struct Written {
    output: SerializedFileWriter<Spool>,
    split_offsets: Vec<u64>,
    columns: Vec<(ColumnStatistics, Bounds)>,
    metadata_bytes: usize,
}

impl OpenFile {
    pub fn new() -> Self {
        Self { rows: 0, encoders: Vec::new(), written: None }
    }

    fn row_group_bytes(&self) -> usize {
        self.encoders.iter().map(ColumnEncoder::buffered_bytes).sum()
    }

    pub fn row_groups(&self) -> usize {
        self.written.as_ref().map_or(0, |written| written.split_offsets.len())
    }

    /// The size by which iceberg-java would decide to roll.
    pub fn estimated_size(&self) -> u64 {
        (self.written.as_ref().map_or(0, |written| written.output.bytes_written()) + self.row_group_bytes())
            as u64
    }

    /// The memory that `release_memory` frees.
    pub fn data_memory(&self) -> usize {
        let encoders: usize =
            self.encoders.iter().map(|encoder| size_of::<ColumnEncoder>() + encoder.memory()).sum();
        encoders + self.written.as_ref().map_or(0, |written| written.output.inner().memory())
    }

    /// The memory that only closing the file frees.
    pub fn metadata_memory(&self) -> usize {
        self.written.as_ref().map_or(0, |written| written.metadata_bytes)
    }

    pub fn append(&mut self, format: &FileFormat, inputs: &[Input], rows: Range<usize>) -> Result<()> {
        if self.encoders.is_empty() {
            self.encoders = format.encoders();
        }
        for ((encoder, input), field) in self.encoders.iter_mut().zip(inputs).zip(&format.task.columns) {
            encoder
                .append(input, rows.clone(), &format.task.layout)
                .map_err(|error| error.in_column(&field.name))?;
        }
        self.rows += rows.len() as u64;
        if self.row_group_bytes() >= format.task.layout.row_group_bytes {
            self.release_memory(format)?;
        }
        Ok(())
    }

    /// Ends the row group and moves the file's bytes to disk.
    pub fn release_memory(&mut self, format: &FileFormat) -> Result<()> {
        let output = &mut self.end_row_group(format)?.output;
        output.flush()?;
        Ok(output.inner_mut().spill()?)
    }

    fn end_row_group(&mut self, format: &FileFormat) -> Result<&mut Written> {
        let written = match self.written.take() {
            Some(written) => written,
            None => Box::new(Written::new(format)?),
        };
        let written = self.written.insert(written);
        if !self.encoders.is_empty() {
            written.add_row_group(format, std::mem::take(&mut self.encoders))?;
        }
        Ok(written)
    }

    pub fn finish(mut self, format: &FileFormat, partition: u32) -> Result<DataFile> {
        self.end_row_group(format)?;
        let Written { output, split_offsets, columns, .. } =
            *self.written.expect("a row group was just ended");
        let columns = columns.into_iter().map(|(column, bounds)| ColumnStatistics {
            nans: bounds.nans,
            bounds: bounds.range,
            ..column
        });
        let content = Arc::new(output.into_inner().map_err(output_error)?);
        Ok(DataFile { partition, content, rows: self.rows, split_offsets, columns: columns.collect() })
    }
}

impl Written {
    fn new(format: &FileFormat) -> Result<Self> {
        let WriteTask { columns, memory_bytes, spill_directory, .. } = &format.task;
        // A few finished files wait for storage at a time, beside the open ones.
        let spool = Spool::new(spill_directory.clone(), memory_bytes / 8);
        let output =
            SerializedFileWriter::new(spool, format.schema.root_schema_ptr(), Arc::clone(&format.properties));
        let empty = |id| (ColumnStatistics { field_id: id, ..Default::default() }, Bounds::default());
        Ok(Self {
            output: output.map_err(output_error)?,
            split_offsets: Vec::new(),
            columns: columns.iter().map(|field| empty(field.id)).collect(),
            metadata_bytes: FILE_WRITER_BYTES + columns.len() * CHUNK_METADATA_BYTES / 2,
        })
    }

    fn add_row_group(&mut self, format: &FileFormat, encoders: Vec<ColumnEncoder>) -> Result<()> {
        self.split_offsets.push(self.output.bytes_written() as u64);
        let mut group = self.output.next_row_group().map_err(output_error)?;
        for ((encoder, descriptor), (statistics, bounds)) in
            encoders.into_iter().zip(format.schema.columns()).zip(&mut self.columns)
        {
            let chunk =
                encoder.finish(&format.task.layout).map_err(|error| error.in_column(descriptor.name()))?;
            let described = chunk.describe(Arc::clone(descriptor)).map_err(Error::internal)?;
            group.append_column(&chunk, described).map_err(output_error)?;
            statistics.size += chunk.len();
            statistics.nulls += chunk.nulls();
            bounds.merge(chunk.physical, &chunk.bounds);
            self.metadata_bytes += CHUNK_METADATA_BYTES + chunk.pages.len() * PAGE_METADATA_BYTES;
        }
        group.close().map(drop).map_err(output_error)
    }
}

fn output_error(error: ParquetError) -> Error {
    Error::new(
        if matches!(error, ParquetError::External(_)) { ErrorKind::Io } else { ErrorKind::Internal },
        error,
    )
}
