//! Decodes one row group in batches that are bounded in bytes.
//!
//! The footer gives the average row's size, and so a first batch length. Where rows are far from the
//! average, a batch that passes the bound is dropped, and decoding resumes there with shorter batches.

use std::ops::Range;
use std::sync::{Arc, Mutex, PoisonError};

use arrow_array::ArrayRef;
use icekeel_error::{Error, Result};
use parquet::arrow::arrow_reader::{ParquetRecordBatchReader, RowGroups, RowSelection};
use parquet::column::page::{PageIterator, PageReader};
use parquet::errors::Result as ParquetResult;
use parquet::file::metadata::{ParquetMetaData, RowGroupMetaData};

use crate::chunk::ChunkStream;
use crate::footer::{Footer, RowGroup};
use crate::meter::{MeteredPages, SharedMeter, Stop, VALUE_BYTES};
use crate::offsets::{PagePlace, page_places};
use crate::pages::{IndexedPage, PageIndex, Pages};
use crate::schema::DecodeSchema;
use crate::selection::Selection;
use crate::source::Source;
use crate::task::Limits;

const SHRINK_FACTOR: usize = 16;

/// What all the row groups of a file are read with.
pub struct FileContext {
    pub source: Arc<Source>,
    pub footer: Arc<Footer>,
    pub schema: DecodeSchema,
    pub limits: Limits,
}

pub struct RowGroupReader {
    file: Arc<FileContext>,
    pub group: RowGroup,
    /// The rows that are still to be decoded.
    rows: Selection,
    /// For each column, how its pages are fetched. A resumed decoder passes the same pages again.
    fetches: Vec<ColumnFetch>,
    batch_rows: usize,
    meter: SharedMeter,
    /// `None` when no column is read.
    decoder: Option<ParquetRecordBatchReader>,
}

struct ColumnFetch {
    bytes: Selection,
    /// Without these, the whole chunk is fetched.
    pages: Option<PageIndex>,
}

impl ColumnFetch {
    fn new(chunk: Range<u64>, places: Option<Vec<PagePlace>>, rows: &Selection) -> Self {
        let Some(places) = places else { return Self { bytes: Selection::of(chunk), pages: None } };
        let dictionary = chunk.start..places[0].bytes.start;
        let wanted = places.iter().filter(|place| rows.touches(&place.rows)).map(|place| place.bytes.clone());
        let page = |place: &PagePlace| IndexedPage {
            rows: (place.rows.end - place.rows.start) as usize,
            is_fetched: rows.touches(&place.rows),
        };
        Self {
            pages: Some(PageIndex {
                has_dictionary: !dictionary.is_empty(),
                pages: places.iter().map(page).collect(),
            }),
            bytes: [dictionary].into_iter().chain(wanted).collect(),
        }
    }
}

impl RowGroupReader {
    /// Starts to fetch the pages that hold `rows`, and does not wait for them.
    pub fn start(file: &Arc<FileContext>, group: RowGroup, rows: Selection) -> Result<Self> {
        let columns = &file.schema.columns;
        let is_whole = rows.count() == group.rows as u64;
        let places = if is_whole { vec![None; columns.len()] } else { page_places(file, &group, columns)? };
        let fetch = |(&column, places)| {
            ColumnFetch::new(file.footer.chunk_range(file.footer.chunk(&group, column)), places, &rows)
        };
        let fetches = columns.iter().zip(places).map(fetch).collect();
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
            rows,
            fetches,
            batch_rows: (fitting as usize).clamp(1, file.limits.batch_rows.min(group.rows)),
            meter: SharedMeter::new(file.schema.columns.len()),
            decoder: None,
        };
        reader.resume()?;
        Ok(reader)
    }

    pub fn pages_skipped(&self) -> usize {
        let indexes = self.fetches.iter().filter_map(|fetch| fetch.pages.as_ref());
        indexes.flat_map(|index| &index.pages).filter(|page| !page.is_fetched).count()
    }

    fn resume(&mut self) -> Result<()> {
        let FileContext { source, footer, schema, limits } = &*self.file;
        if schema.columns.is_empty() {
            return Ok(());
        }
        self.decoder = None;
        self.meter.rewind();
        let chunks: Vec<_> = schema.columns.iter().map(|&column| footer.chunk(&self.group, column)).collect();
        let ranges: Vec<_> = self.fetches.iter().map(|fetch| fetch.bytes.clone()).collect();
        let streams = ChunkStream::start(source, &ranges, limits.prefetch_bytes)?;
        let columns = streams.into_iter().zip(chunks).enumerate().map(|(leaf, (stream, chunk))| {
            let pages = Pages::new(stream, chunk, self.fetches[leaf].pages.clone())?;
            Ok(Some(self.meter.watch(pages, leaf, chunk.column_descr().max_rep_level() > 0)))
        });
        let input =
            DecoderInput { footer, group: self.group, columns: Mutex::new(columns.collect::<Result<_>>()?) };
        let wanted = self.rows.ranges().iter().map(|rows| rows.start as usize..rows.end as usize);
        let rest = (self.rows.count() < self.group.rows as u64)
            .then(|| RowSelection::from_consecutive_ranges(wanted, self.group.rows));
        let decoder =
            ParquetRecordBatchReader::try_new_with_row_groups(&schema.levels, &input, self.batch_rows, rest);
        self.decoder = Some(decoder.map_err(Error::unsupported)?);
        Ok(())
    }

    /// Returns the next batch's columns, and its rows' positions in the file.
    pub fn next(&mut self) -> Result<Option<(Vec<ArrayRef>, Selection)>> {
        while !self.rows.is_empty() {
            let rows = self.batch_rows.min(self.rows.count() as usize);
            if let Some(columns) = self.decode(rows)? {
                return Ok(Some((columns, self.rows.take(rows as u64).shifted(self.group.first_row))));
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
