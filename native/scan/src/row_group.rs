//! Decodes one row group in batches that are bounded in bytes.
//!
//! The footer gives the average row's size, and so a first batch length. Where rows are far from the
//! average, a batch that passes the bound is dropped, and decoding resumes there with shorter batches.

use std::sync::{Arc, Mutex, PoisonError};

use arrow_array::ArrayRef;
use icekeel_error::{Error, Result};
use parquet::arrow::arrow_reader::{ParquetRecordBatchReader, RowGroups, RowSelector};
use parquet::column::page::{PageIterator, PageReader};
use parquet::errors::Result as ParquetResult;
use parquet::file::metadata::{ParquetMetaData, RowGroupMetaData};

use crate::chunk::ChunkStream;
use crate::footer::{Footer, RowGroup};
use crate::meter::{MeteredPages, SharedMeter, Stop, VALUE_BYTES};
use crate::pages::Pages;
use crate::schema::DecodeSchema;
use crate::source::Source;
use crate::task::Limits;

const SHRINK_FACTOR: usize = 16;

/// What all the row groups of a file are read with.
pub struct FileContext {
    pub source: Arc<Source>,
    pub footer: Footer,
    pub schema: DecodeSchema,
    pub limits: Limits,
}

pub struct RowGroupReader {
    file: Arc<FileContext>,
    pub group: RowGroup,
    pub rows_read: usize,
    batch_rows: usize,
    meter: SharedMeter,
    /// `None` when no column is read.
    decoder: Option<ParquetRecordBatchReader>,
}

impl RowGroupReader {
    /// Starts to fetch the group, and does not wait.
    pub fn start(file: &Arc<FileContext>, group: RowGroup) -> Result<Self> {
        let chunks = file.schema.columns.iter().map(|&column| file.footer.chunk(&group, column));
        let bytes = chunks.fold(0f64, |sum, chunk| {
            let stored = chunk.uncompressed_size().max(chunk.unencoded_byte_array_data_bytes().unwrap_or(0));
            let width = VALUE_BYTES.max(chunk.column_descr().type_length().max(0) as u64);
            sum + stored as f64 + chunk.num_values() as f64 * width as f64
        });
        let fitting = file.limits.batch_bytes as f64 * group.rows as f64 / bytes.max(1.0);
        let mut reader = Self {
            file: Arc::clone(file),
            group,
            rows_read: 0,
            batch_rows: (fitting as usize).clamp(1, file.limits.batch_rows.min(group.rows)),
            meter: SharedMeter::new(file.schema.columns.len()),
            decoder: None,
        };
        reader.resume()?;
        Ok(reader)
    }

    fn resume(&mut self) -> Result<()> {
        let FileContext { source, footer, schema, limits } = &*self.file;
        if schema.columns.is_empty() {
            return Ok(());
        }
        self.decoder = None;
        self.meter.rewind();
        let chunks: Vec<_> = schema.columns.iter().map(|&column| footer.chunk(&self.group, column)).collect();
        let ranges: Vec<_> = chunks.iter().map(|chunk| footer.chunk_range(chunk)).collect();
        let streams = ChunkStream::start(source, &ranges, limits.prefetch_bytes)?;
        let columns = streams.into_iter().zip(chunks).enumerate().map(|(leaf, (stream, chunk))| {
            let pages = Pages::new(stream, chunk)?;
            Ok(Some(self.meter.watch(pages, leaf, chunk.column_descr().max_rep_level() > 0)))
        });
        let input =
            DecoderInput { footer, group: self.group, columns: Mutex::new(columns.collect::<Result<_>>()?) };
        let rest = (self.rows_read > 0).then(|| {
            vec![RowSelector::skip(self.rows_read), RowSelector::select(self.group.rows - self.rows_read)]
                .into()
        });
        let decoder =
            ParquetRecordBatchReader::try_new_with_row_groups(&schema.levels, &input, self.batch_rows, rest);
        self.decoder = Some(decoder.map_err(Error::unsupported)?);
        Ok(())
    }

    /// Returns the next batch's columns and its length.
    pub fn next(&mut self) -> Result<Option<(Vec<ArrayRef>, usize)>> {
        while self.rows_read < self.group.rows {
            let rows = self.batch_rows.min(self.group.rows - self.rows_read);
            if let Some(columns) = self.decode(rows)? {
                self.rows_read += rows;
                return Ok(Some((columns, rows)));
            }
            self.batch_rows = rows.div_ceil(SHRINK_FACTOR);
            self.resume()?;
        }
        Ok(None)
    }

    /// Returns `None` if the rows are too large for one batch.
    fn decode(&mut self, rows: usize) -> Result<Option<Vec<ArrayRef>>> {
        let Some(decoder) = &mut self.decoder else { return Ok(Some(Vec::new())) };
        self.meter.start_batch(if rows == 1 { u64::MAX } else { self.file.limits.batch_bytes });
        let decoded = decoder.next().transpose();
        match (self.meter.take_stop(), decoded) {
            (Some(Stop::TooLarge), _) => Ok(None),
            (Some(Stop::Failed(leaf, error)), _) => {
                let chunk = self.file.footer.chunk(&self.group, self.file.schema.columns[leaf]);
                Err(error.in_column(&chunk.column_path().string()))
            }
            (None, Err(error)) => Err(Error::corrupt(format!("a page does not decode: {error}"))),
            (None, Ok(Some(batch))) if batch.num_rows() == rows => Ok(Some(batch.into_parts().1)),
            (None, Ok(_)) => Err(Error::corrupt(format!(
                "the pages do not hold the {} rows that the footer claims",
                self.group.rows
            ))),
        }
    }
}

struct DecoderInput<'a> {
    footer: &'a Footer,
    group: RowGroup,
    columns: Mutex<Vec<Option<MeteredPages>>>,
}

impl RowGroups for DecoderInput<'_> {
    fn num_rows(&self) -> usize {
        self.group.rows
    }

    fn column_chunks(&self, leaf: usize) -> ParquetResult<Box<dyn PageIterator>> {
        Ok(Box::new(OneChunk(self.columns.lock().unwrap_or_else(PoisonError::into_inner)[leaf].take())))
    }

    fn row_groups(&self) -> Box<dyn Iterator<Item = &RowGroupMetaData> + '_> {
        Box::new(std::iter::once(self.footer.metadata.row_group(self.group.index)))
    }

    fn metadata(&self) -> &ParquetMetaData {
        &self.footer.metadata
    }
}

struct OneChunk(Option<MeteredPages>);

impl PageIterator for OneChunk {}

impl Iterator for OneChunk {
    type Item = ParquetResult<Box<dyn PageReader>>;

    fn next(&mut self) -> Option<Self::Item> {
        self.0.take().map(|pages| Ok(Box::new(pages) as Box<dyn PageReader>))
    }
}
