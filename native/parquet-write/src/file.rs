//! One open file.

use std::ops::Range;
use std::sync::Arc;

use icekeel_error::{Error, ErrorKind, Result};
use icekeel_storage::Spool;
use parquet::errors::ParquetError;
use parquet::file::reader::Length;
use parquet::file::writer::SerializedFileWriter;

use crate::bounds::Bounds;
use crate::column::ColumnEncoder;
use crate::footprint::Footprint;
use crate::format::FileFormat;
use crate::group_size::GroupSize;
use crate::input::Input;
use crate::leaf::Leaf;
use crate::spill::SpillSpace;

/// About what `parquet` holds for a column chunk and for a page, until the footer is written.
pub(crate) const CHUNK_METADATA_BYTES: usize = 1536;
const PAGE_METADATA_BYTES: usize = 128;
pub(crate) const FILE_WRITER_BYTES: usize = 16 << 10;

pub struct FinishedFile {
    pub content: Spool,
    pub rows: u64,
    /// Where each row group starts.
    pub row_group_offsets: Vec<u64>,
    /// Of each leaf.
    pub columns: Vec<ColumnStatistics>,
}

#[derive(Clone, Debug, Default)]
pub struct ColumnStatistics {
    pub size: u64,
    pub nulls: u64,
    pub nans: u64,
    /// The least and greatest value in Parquet's plain form. NaN is left out, and -0.0 is below 0.0.
    pub bounds: Option<(Vec<u8>, Vec<u8>)>,
}

/// How far some rows have been appended: every earlier column has them all, and this one the first `rows`.
#[derive(Clone, Copy, Default)]
pub struct Place {
    column: usize,
    rows: usize,
}

#[derive(Default)]
pub struct FileWriter {
    pub rows: u64,
    /// The task has no rows left, and so no other use for this file's memory.
    pub is_last: bool,
    /// The open row group. Empty between groups.
    encoders: Vec<ColumnEncoder>,
    group: GroupSize,
    /// Absent until the first row group is done.
    written: Option<Box<Written>>,
}

struct Written {
    output: SerializedFileWriter<Spool>,
    row_group_offsets: Vec<u64>,
    columns: Vec<(ColumnStatistics, Bounds)>,
    metadata_bytes: usize,
    bounds_bytes: usize,
}

impl FileWriter {
    /// No call to `append` may take more.
    pub fn rows_until_check(&self, format: &FileFormat) -> usize {
        match &format.patch {
            Some(patch) => patch.rows_of(self.row_groups()) - self.group.rows,
            None => self.group.rows_until_check(&format.layout),
        }
    }

    pub fn row_groups(&self) -> usize {
        self.written.as_ref().map_or(0, |written| written.row_group_offsets.len())
    }

    /// The size as parquet-java reckons it.
    pub fn estimated_size(&self) -> u64 {
        let written = self.written.as_ref().map_or(0, |written| written.output.bytes_written());
        (written + self.encoders.iter().map(ColumnEncoder::buffered_bytes).sum::<usize>()) as u64
    }

    pub fn footprint(&self) -> Footprint {
        let written = self.written.as_ref().map(|written| Footprint {
            finished: written.output.inner().memory(),
            fixed: written.metadata_bytes + written.bounds_bytes,
            ..Footprint::default()
        });
        self.encoders.iter().map(ColumnEncoder::footprint).chain(written).sum()
    }

    /// Appends `rows` from `place` on. Once the file has grown by more than `room`, it returns the place from
    /// which the caller must go on after making more.
    pub fn append(
        &mut self,
        format: &FileFormat,
        inputs: &[Input],
        rows: Range<usize>,
        mut place: Place,
        mut room: usize,
    ) -> Result<Option<Place>> {
        if self.encoders.is_empty() {
            self.encoders = format.leaves.iter().map(ColumnEncoder::new).collect();
        }
        while let Some(encoder) = self.encoders.get_mut(place.column) {
            let (leaf, before) = (&format.leaves[place.column], encoder.footprint().total());
            let end = encoder.append(leaf, &inputs[place.column], rows.start + place.rows..rows.end, format);
            place = match end.map_err(in_leaf(leaf))? {
                end if end == rows.end => Place { column: place.column + 1, rows: 0 },
                end => Place { rows: end - rows.start, ..place },
            };
            let Some(left) = (room + before).checked_sub(encoder.footprint().total()) else {
                return Ok(Some(place));
            };
            room = left;
        }
        self.rows += rows.len() as u64;
        let layout = &format.layout;
        let measure = if layout.counts_uncompressed {
            ColumnEncoder::plain_bytes
        } else {
            ColumnEncoder::buffered_bytes
        };
        let is_full =
            self.group.is_full_after(rows.len(), layout, || self.encoders.iter().map(measure).sum());
        if format.patch.as_ref().map_or(is_full, |patch| self.group.rows == patch.rows_of(self.row_groups()))
        {
            self.end_row_group(format)?;
        }
        Ok(None)
    }

    /// Does nothing if that would take more than `room`.
    pub fn expect_rows(&mut self, format: &FileFormat, coming: usize, room: usize) {
        let layout = &format.layout;
        if self.encoders.iter().map(|encoder| encoder.expected_bytes(coming, layout)).sum::<usize>() <= room {
            self.encoders.iter_mut().for_each(|encoder| encoder.expect_rows(coming, layout));
        }
    }

    /// Moves finished pages and row groups to disk.
    pub fn spill_finished(&mut self, space: &mut SpillSpace) -> Result<()> {
        self.encoders.iter_mut().try_for_each(|encoder| encoder.spill_finished(space))?;
        if let Some(written) = self.written.as_mut().filter(|written| written.output.inner().memory() > 0) {
            written.output.inner_mut().spill()?;
        }
        Ok(())
    }

    pub fn spill_open_pages(&mut self, space: &mut SpillSpace) -> Result<()> {
        self.encoders.iter_mut().try_for_each(|encoder| encoder.spill_open_page(space))
    }

    /// Spills each dictionary that takes more than `kept_bytes`.
    pub fn spill_dictionaries(&mut self, space: &mut SpillSpace, kept_bytes: usize) -> Result<()> {
        let mut large =
            self.encoders.iter_mut().filter(|encoder| encoder.footprint().dictionaries > kept_bytes);
        large.try_for_each(|encoder| encoder.spill_dictionary(space))
    }

    fn end_row_group(&mut self, format: &FileFormat) -> Result<()> {
        // Pages come free as they are copied, so a row group that is all in memory can stay there at no cost. A large
        // file would then keep its task waiting until it is sent, unless it is the last.
        let has_no_room = format.patch.is_some() || self.encoders.iter().any(ColumnEncoder::is_on_disk);
        let memory_limit = match (has_no_room, self.is_last) {
            (true, _) => 0,
            (false, false) => format.memory.share() / 6,
            (false, true) => usize::MAX,
        };
        let written = match &mut self.written {
            Some(written) => written,
            None => self.written.insert(Box::new(Written::new(format)?)),
        };
        written.output.inner_mut().set_memory_limit(memory_limit);
        if self.group.end(&format.layout) > 0 {
            written.add_row_group(format, std::mem::take(&mut self.encoders))?;
        }
        Ok(())
    }

    pub fn finish(mut self, format: &FileFormat) -> Result<FinishedFile> {
        self.end_row_group(format)?;
        let Written { output, row_group_offsets, columns, .. } =
            *self.written.expect("a row group was just ended");
        let columns = columns.into_iter().map(|(column, bounds)| ColumnStatistics {
            nans: bounds.nans,
            bounds: bounds.range,
            ..column
        });
        let content = output.into_inner().map_err(output_error)?;
        Ok(FinishedFile { content, rows: self.rows, row_group_offsets, columns: columns.collect() })
    }
}

impl Written {
    fn new(format: &FileFormat) -> Result<Self> {
        let spool = Spool::new(format.scratch.clone(), 0);
        let output =
            SerializedFileWriter::new(spool, Arc::clone(&format.root), Arc::clone(&format.properties));
        Ok(Self {
            output: output.map_err(output_error)?,
            row_group_offsets: Vec::new(),
            columns: vec![Default::default(); format.leaf_count()],
            metadata_bytes: FILE_WRITER_BYTES + format.leaf_count() * CHUNK_METADATA_BYTES / 2,
            bounds_bytes: 0,
        })
    }

    fn add_row_group(&mut self, format: &FileFormat, encoders: Vec<ColumnEncoder>) -> Result<()> {
        let number = self.row_group_offsets.len();
        self.row_group_offsets.push(self.output.bytes_written() as u64);
        let mut group = self.output.next_row_group().map_err(output_error)?;
        let mut encoded = encoders.into_iter().zip(&format.leaves);
        let mut copied = format
            .patch
            .iter()
            .flat_map(|patch| patch.leaves.iter().map(move |leaf| (patch, leaf)))
            .peekable();
        for (place, (statistics, bounds)) in self.columns.iter_mut().enumerate() {
            let (leaf, chunk) = match copied.next_if(|(_, copied)| copied.place == place) {
                Some((patch, copied)) => (&copied.leaf, patch.chunk(number, copied)),
                None => {
                    let (encoder, leaf) = encoded.next().expect("a leaf is encoded or copied");
                    (leaf, encoder.finish(leaf, format).map(|chunk| (chunk, format.memory.nothing())))
                }
            };
            let (mut chunk, _room) = chunk.map_err(in_leaf(leaf))?;
            let described = chunk.describe(leaf).map_err(Error::internal)?;
            group.append_column(&chunk.content, described).map_err(output_error)?;
            statistics.size += chunk.content.len();
            statistics.nulls += chunk.nulls();
            bounds.merge(leaf.physical, &chunk.bounds);
            let indexed = chunk.pages.iter().filter_map(|page| page.indexed_bounds.as_ref());
            self.metadata_bytes += CHUNK_METADATA_BYTES
                + chunk.pages.len() * PAGE_METADATA_BYTES
                + indexed.map(|(lower, upper)| lower.len() + upper.len()).sum::<usize>();
        }
        self.bounds_bytes = self.columns.iter().map(|(_, bounds)| bounds.memory()).sum();
        group.close().map(drop).map_err(output_error)
    }
}

fn in_leaf(leaf: &Leaf) -> impl Fn(Error) -> Error {
    |error| error.in_column(&leaf.descriptor.path().string())
}

fn output_error(error: ParquetError) -> Error {
    Error::new(
        if matches!(error, ParquetError::External(_)) { ErrorKind::Io } else { ErrorKind::Internal },
        error,
    )
}
