//! A file that keeps the rows and row groups of an original, and takes some columns from it as they are stored.

use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::sync::Arc;

use icekeel_error::{Error, Result};
use icekeel_memory::Reservation;
use icekeel_parquet_format::{Codec, PageHeader, PageKind, parse_column_index, parse_offset_index};
use icekeel_parquet_read::{
    ChunkStream, FileQueue, FileSource, Footer, RowGroup, Selection, field_id, index_range,
};
use icekeel_storage::{Location, Scratch, TaskIo};
use parquet::basic::{Encoding, Repetition};
use parquet::file::metadata::ColumnChunkMetaData;
use parquet::schema::types::ColumnDescriptor;

use crate::bounds::Bounds;
use crate::chunk::{Chunk, ChunkContent, PageSummary};
use crate::leaf::Leaf;
use crate::spill::{SpillSpace, Spillable};

/// Other writers may cut a chunk's bounds short.
const EXACT_WRITERS: [&str; 2] = ["parquet-mr version ", "Icekeel version "];
const MOST_PREFETCH_BYTES: usize = 12 << 20;
/// A chunk for which there is no room goes to disk in pieces of this size.
const SPILL_BYTES: usize = 1 << 20;

pub struct Original {
    pub location: Location,
    pub record_count: i64,
    /// It is the row groups whose midpoints lie here.
    pub splits: Vec<Range<u64>>,
    /// The field ids of the top-level columns to copy.
    pub copied: Vec<i32>,
}

pub struct OpenOriginal {
    source: Arc<FileSource>,
    footer: Footer,
    groups: Vec<RowGroup>,
    pub copied: Vec<i32>,
}

impl Original {
    /// An error of the kind `Unsupported`, now or later, means that the columns must be encoded anew.
    pub fn open(self, io: &TaskIo) -> Result<OpenOriginal> {
        let source = Arc::new(FileQueue::new(vec![self.location], 0, io).pop()?);
        let footer = Footer::read(&source)?;
        let writer = footer.metadata.file_metadata().created_by().unwrap_or_default();
        if !EXACT_WRITERS.iter().any(|exact| writer.starts_with(exact)) {
            return Err(refusal("its bounds may not be exact"));
        }
        let all = footer.row_groups(self.record_count)?;
        let of_split =
            |split: &Range<u64>| Vec::from_iter(all.iter().filter(|group| split.contains(&group.midpoint)));
        let groups = self.splits.iter().flat_map(of_split).copied().collect();
        Ok(OpenOriginal { source, footer, groups, copied: self.copied })
    }
}

impl OpenOriginal {
    /// The ids of the fields that it declares never to be null. Their pages have no level for that.
    pub fn required_fields(&self) -> HashSet<i32> {
        let (mut found, mut waiting) = (HashSet::new(), vec![self.footer.metadata.file_metadata().schema()]);
        while let Some(group) = waiting.pop() {
            for field in group.get_fields() {
                found.extend(
                    field_id(field).filter(|_| field.get_basic_info().repetition() == Repetition::REQUIRED),
                );
                waiting.extend(field.is_group().then_some(&**field));
            }
        }
        found
    }
}

pub struct Patch {
    source: Arc<FileSource>,
    footer: Footer,
    groups: Vec<RowGroup>,
    pub(crate) leaves: Vec<CopiedLeaf>,
    codec: Codec,
    scratch: Scratch,
}

pub(crate) struct CopiedLeaf {
    pub leaf: Leaf,
    /// Among all the leaves of the new file, and among the original's.
    pub place: usize,
    column: usize,
}

fn refusal(why: &str) -> Error {
    Error::unsupported(format!("a chunk cannot be copied, since {why}"))
}

impl Patch {
    pub(crate) fn new(
        original: OpenOriginal,
        leaves: Vec<(usize, Leaf)>,
        codec: Codec,
        scratch: Scratch,
    ) -> Result<Self> {
        let OpenOriginal { source, footer, groups, .. } = original;
        let stored = footer.metadata.file_metadata().schema_descr().columns();
        // In reverse, so that the first of two columns with one id is kept.
        let columns: HashMap<i32, usize> = stored
            .iter()
            .enumerate()
            .rev()
            .filter_map(|(index, column)| Some((field_id(column.self_type())?, index)))
            .collect();
        let leaves = leaves.into_iter().map(|(place, leaf)| {
            let column = field_id(leaf.descriptor.self_type())
                .and_then(|id| columns.get(&id).copied())
                .filter(|&column| are_alike(&stored[column], &leaf.descriptor));
            Ok(CopiedLeaf { leaf, place, column: column.ok_or_else(|| refusal("it has another type"))? })
        });
        let leaves = leaves.collect::<Result<_>>()?;
        let patch = Self { source, footer, groups, leaves, codec, scratch };
        for (group, copied) in
            patch.groups.iter().flat_map(|group| patch.leaves.iter().map(move |leaf| (group, leaf)))
        {
            patch.bounds_of(patch.footer.chunk(group, copied.column))?;
        }
        Ok(patch)
    }

    /// Those that the rows of the new file had in the original.
    pub fn positions(&self) -> impl Iterator<Item = u64> + Send + use<> {
        self.groups.clone().into_iter().flat_map(|group| group.first_row..group.first_row + group.rows as u64)
    }

    /// Zero past the last.
    pub(crate) fn rows_of(&self, group: usize) -> usize {
        self.groups.get(group).map_or(0, |group| group.rows)
    }

    /// It also makes the checks that need only the footer.
    fn bounds_of(&self, chunk: &ColumnChunkMetaData) -> Result<Bounds> {
        if chunk.compression() != self.codec.to_parquet() {
            return Err(refusal("it has another codec"));
        }
        let statistics = chunk.statistics().ok_or_else(|| refusal("it has no statistics"))?;
        let range = statistics.min_bytes_opt().zip(statistics.max_bytes_opt());
        let is_empty = statistics.null_count_opt() == Some(chunk.num_values() as u64);
        if !is_empty && (range.is_none() || statistics.is_min_max_deprecated()) {
            return Err(refusal("it has no bounds"));
        }
        let range = range.filter(|_| !is_empty).map(|(lower, upper)| (lower.to_vec(), upper.to_vec()));
        Ok(Bounds { range, nans: 0 })
    }

    /// Its pages' checksums are verified on the way. It may take room until the next is asked for.
    pub(crate) fn chunk(&self, group: usize, copied: &CopiedLeaf) -> Result<(Chunk, Reservation)> {
        let group = &self.groups[group];
        let stored = self.footer.chunk(group, copied.column);
        let index = |offset, length| {
            self.source.read(
                index_range(&self.source, offset, length).ok_or_else(|| refusal("it has no page index"))?,
            )
        };
        let places = parse_offset_index(&index(stored.offset_index_offset(), stored.offset_index_length())?)?;
        let column_index = index(stored.column_index_offset(), stored.column_index_length())?;
        let ends = places.iter().skip(1).map(|next| next.first_row).chain([group.rows as u64]);
        let mut indexed = places.iter().zip(ends).zip(parse_column_index(&column_index)?);

        let (range, memory) = (self.footer.chunk_range(stored), self.source.memory());
        let room = memory.reserve_spare((range.end - range.start) as usize + SPILL_BYTES);
        let mut space = room.is_none().then(|| SpillSpace::new(self.scratch.clone(), u64::MAX));
        let room = room.map_or_else(|| memory.reserve(2 * SPILL_BYTES), Ok)?;
        let prefetch = MOST_PREFETCH_BYTES.min(memory.share() / 4) as u64;
        let mut stream =
            ChunkStream::start(&self.source, &[Selection::of(range.clone())], prefetch)?.remove(0);

        let (mut content, mut pages) = (Spillable::default(), Vec::new());
        let (mut dictionary_bytes, mut uncompressed_bytes) = (0, 0);
        while (content.size() as u64) < range.end - range.start {
            let offset = range.start + content.size() as u64;
            let (header, header_bytes) = copy_page(&mut stream, &mut content, space.as_mut())?;
            let stored_bytes = header_bytes + header.compressed_size as usize;
            let page_bytes = header_bytes + header.uncompressed_size as usize;
            uncompressed_bytes += page_bytes;
            if header.kind == PageKind::Dictionary && offset == range.start {
                dictionary_bytes = stored_bytes;
                continue;
            }
            let ((place, end), bounds) = indexed
                .next()
                .filter(|((place, end), _)| place.offset == offset && place.first_row < *end)
                .ok_or_else(|| refusal("its index does not fit its pages"))?;
            if !is_as_written(&header, &copied.leaf) {
                return Err(refusal("it has another kind of page"));
            }
            pages.push(PageSummary {
                encoding: header.encoding,
                rows: (end - place.first_row) as usize,
                slots: header.values as usize,
                nulls: bounds.nulls.ok_or_else(|| refusal("its index counts no nulls"))? as usize,
                stored_bytes,
                uncompressed_bytes: page_bytes,
                indexed_bounds: bounds.bounds.map(|(lower, upper)| (lower.to_vec(), upper.to_vec())),
                string_bytes: None,
            });
        }
        let sum = |count: fn(&PageSummary) -> usize| pages.iter().map(count).sum::<usize>();
        if (sum(|page| page.rows), sum(|page| page.slots) as i64) != (group.rows, stored.num_values()) {
            return Err(refusal("its pages do not add up"));
        }
        let chunk = Chunk {
            codec: self.codec,
            content: ChunkContent::new(Vec::new(), content),
            dictionary_bytes,
            bloom_filter: None,
            pages,
            uncompressed_bytes,
            string_bytes: stored.unencoded_byte_array_data_bytes(),
            bounds: self.bounds_of(stored)?,
        };
        Ok((chunk, room))
    }
}

/// Whether the pages of one would be read rightly as the other's. Names are not in the pages.
fn are_alike(stored: &ColumnDescriptor, wanted: &ColumnDescriptor) -> bool {
    let form = |column: &ColumnDescriptor| {
        let levels = (column.max_def_level(), column.max_rep_level(), column.path().parts().len());
        let stored_as =
            (column.physical_type(), column.type_length().max(0), column.logical_type_ref().cloned());
        (column.self_type().get_basic_info().repetition(), levels, stored_as)
    };
    form(stored) == form(wanted)
}

/// parquet-java names another encoding for levels that a column does not have.
fn is_as_written(header: &PageHeader, leaf: &Leaf) -> bool {
    let PageKind::Data { definition_encoding, repetition_encoding } = header.kind else { return false };
    let levels = [(leaf.max_definition, definition_encoding), (leaf.max_repetition, repetition_encoding)];
    levels.iter().all(|&(most, encoding)| most == 0 || encoding == Encoding::RLE)
        && matches!(header.encoding, Encoding::PLAIN | Encoding::PLAIN_DICTIONARY)
}

/// Returns the page's header, and the size of that.
fn copy_page(
    stream: &mut ChunkStream,
    content: &mut Spillable,
    mut space: Option<&mut SpillSpace>,
) -> Result<(PageHeader, usize)> {
    let (header, header_bytes) = loop {
        match PageHeader::parse(stream.buffered())? {
            Some(parsed) => break parsed,
            None => stream.extend()?,
        }
    };
    let page = stream.take(header_bytes + header.compressed_size as usize)?;
    header.checksum.ok_or_else(|| refusal("it has no checksums"))?;
    header.verify(&page[header_bytes..])?;
    for piece in page.chunks(SPILL_BYTES / 2) {
        content.push(piece);
        if let Some(space) = space.as_mut().filter(|_| content.spillable_memory() > SPILL_BYTES) {
            content.spill(space)?;
        }
    }
    Ok((header, header_bytes))
}
