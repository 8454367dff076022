//! Encodes one column of one row group.
//!
//! Pages are cut, and a dictionary is kept or dropped, where parquet-java would. So files come out
//! about the same size, and roll at about the same row.

use std::ops::Range;

use icekeel_error::{Error, Result};
use icekeel_parquet_format::PageHeader;
use memchr::memchr_iter;
use parquet::basic::Encoding;
use parquet::bloom_filter::Sbbf;

use crate::bounds::Bounds;
use crate::chunk::{Chunk, ChunkContent, PageSummary};
use crate::dictionary::{Dictionary, may_pay};
use crate::footprint::Footprint;
use crate::format::FileFormat;
use crate::input::{Input, Levels};
use crate::layout::Layout;
use crate::leaf::Leaf;
use crate::open_page::OpenPage;
use crate::physical::Physical;
use crate::rle;
use crate::spill::{SpillSpace, Spillable};

/// Parquet counts a page's bytes and values in an `i32`, and a codec can make the bytes a little more.
const MAX_PAGE_BYTES: usize = 1800 << 20;
/// Lists of nulls take levels and no bytes, so they end a page by their number.
const PAGE_LEVELS: usize = 4 << 20;
const BLOOM_BLOCK_BYTES: usize = 32;
/// A writer's working room covers this much of a dictionary's growth.
const FREE_GROWTH_BYTES: usize = 1 << 20;

pub struct ColumnEncoder {
    physical: Physical,
    page: OpenPage,
    dictionary: Dictionary,
    uses_dictionary: bool,
    /// As with parquet-java, a chunk has one only if a page is not in its dictionary.
    bloom_filter: Option<Sbbf>,
    /// The finished pages.
    stored: Spillable,
    stored_as_plain: usize,
    pages: Vec<PageSummary>,
    indexed_bytes: usize,
    bounds: Bounds,
}

impl ColumnEncoder {
    pub fn new(leaf: &Leaf) -> Self {
        Self {
            physical: leaf.physical,
            page: OpenPage::default(),
            dictionary: Dictionary::default(),
            uses_dictionary: leaf.uses_dictionary,
            bloom_filter: None,
            stored: Spillable::default(),
            stored_as_plain: 0,
            pages: Vec::new(),
            indexed_bytes: 0,
            bounds: Bounds::default(),
        }
    }

    fn open_bytes(&self) -> usize {
        self.page.plain_bytes() / if self.physical == Physical::Boolean { 8 } else { 1 }
    }

    /// What parquet-java counts towards the size of a row group or a file.
    pub fn buffered_bytes(&self) -> usize {
        self.stored.size() + self.open_bytes()
    }

    pub fn plain_bytes(&self) -> usize {
        self.stored_as_plain + self.open_bytes()
    }

    pub fn is_on_disk(&self) -> bool {
        self.stored.spilled_bytes() > 0 || self.page.is_on_disk() || self.dictionary.is_on_disk()
    }

    pub fn footprint(&self) -> Footprint {
        Footprint {
            finished: self.stored.spillable_memory(),
            open: self.page.memory(),
            dictionaries: self.dictionary.memory(),
            fixed: size_of::<Self>()
                + self.bloom_filter.as_ref().map_or(0, |filter| filter.num_blocks() * BLOOM_BLOCK_BYTES)
                + self.stored.index_memory()
                + self.page.index_memory()
                + self.pages.capacity() * size_of::<PageSummary>()
                + self.indexed_bytes
                + self.bounds.memory(),
        }
    }

    pub fn spill_finished(&mut self, space: &mut SpillSpace) -> Result<()> {
        self.stored.spill(space)
    }

    pub fn spill_open_page(&mut self, space: &mut SpillSpace) -> Result<()> {
        self.page.spill(space)
    }

    pub fn spill_dictionary(&mut self, space: &mut SpillSpace) -> Result<()> {
        self.dictionary.spill(space)
    }

    /// Stops after the first page that it cuts, so that the caller can make room. Returns the next row.
    pub fn append(
        &mut self,
        leaf: &Leaf,
        input: &Input,
        rows: Range<usize>,
        format: &FileFormat,
    ) -> Result<usize> {
        let Layout { page_rows, page_bytes, .. } = format.layout;
        let fitting = rows.start..rows.end.min(rows.start + page_rows - self.page.rows);
        let end = self.page.append(leaf, input, fitting, page_bytes);
        if self.page.rows == page_rows
            || self.page.plain_bytes() >= page_bytes
            || self.page.repetitions() >= PAGE_LEVELS
        {
            self.cut_page(leaf, format)?;
        }
        Ok(end)
    }

    /// The room for `coming` rows like those of the open page, with which growing does not copy it often.
    pub fn expected_bytes(&self, coming: usize, layout: &Layout) -> usize {
        let rows = coming.min(layout.page_rows - self.page.rows);
        let bytes =
            self.page.plain.len().div_ceil(self.page.rows.max(1)).saturating_mul(rows).min(layout.page_bytes);
        bytes + bytes / 16
    }

    pub fn expect_rows(&mut self, coming: usize, layout: &Layout) {
        let bytes = self.expected_bytes(coming, layout);
        self.page.plain.reserve(bytes);
    }

    fn cut_page(&mut self, leaf: &Leaf, format: &FileFormat) -> Result<()> {
        self.page.gather()?;
        let (layout, Levels { definitions, repetitions }) = (&format.layout, &self.page.levels);
        let size = self.page.plain.len() + definitions.len() + repetitions.len();
        if size > MAX_PAGE_BYTES {
            return Err(Error::unsupported(format!(
                "a page has {size} bytes; the limit is {MAX_PAGE_BYTES}"
            )));
        }
        let (rows, slots) = (self.page.rows, self.page.rows.max(definitions.len()));
        let nulls = definitions.len() - memchr_iter(leaf.max_definition, definitions).count();
        let mut page = Vec::new();
        put_levels(repetitions, leaf.max_repetition, &mut page);
        put_levels(definitions, leaf.max_definition, &mut page);

        self.stored_as_plain += self.open_bytes();
        let string_bytes = (self.physical == Physical::Bytes)
            .then(|| (self.page.plain.len() - self.physical.width() * (slots - nulls)) as i64);
        let (encoding, bounds, page) = match self.put_indexes(slots - nulls, format, &mut page)? {
            Some(bounds) => (Encoding::PLAIN_DICTIONARY, bounds, &page),
            None => (Encoding::PLAIN, self.make_plain_page(leaf, page)?, &self.page.plain),
        };
        let bounds = if leaf.is_ordered { bounds } else { Bounds::default() };

        let compressor =
            if encoding == Encoding::PLAIN { &leaf.compressors.plain } else { &leaf.compressors.indexes };
        let compressed = compressor.compress(page, layout)?;
        let header = PageHeader::of_data_page(&compressed, page.len(), slots, encoding);
        self.stored.push(&header);
        self.stored.push(&compressed);
        let indexed_bounds = bounds.for_index(self.physical, leaf.is_text());
        self.indexed_bytes += indexed_bounds.as_ref().map_or(0, |(lower, upper)| lower.len() + upper.len());
        self.pages.push(PageSummary {
            encoding,
            rows,
            slots,
            nulls,
            stored_bytes: header.len() + compressed.len(),
            uncompressed_bytes: header.len() + page.len(),
            indexed_bounds,
            string_bytes,
        });
        self.bounds.merge(self.physical, &bounds);
        self.page.clear();
        Ok(())
    }

    /// Turns `plain` into the page where it lies, with the levels in front.
    fn make_plain_page(&mut self, leaf: &Leaf, levels: Vec<u8>) -> Result<Bounds> {
        if let Some(wanted) = leaf.bloom_filter {
            if self.bloom_filter.is_none() {
                self.dictionary.load_values()?;
            }
            let filter = self.bloom_filter.get_or_insert_with(|| {
                let mut filter = Sbbf::new_with_num_of_bytes(wanted.bytes);
                self.physical.values(self.dictionary.plain()).for_each(|value| filter.insert(value));
                filter
            });
            self.physical.values(&self.page.plain).for_each(|value| filter.insert(value));
        }
        let bounds = Bounds::of_plain(self.physical, &self.page.plain);
        if self.physical == Physical::Boolean {
            self.page.plain = self
                .page
                .plain
                .chunks(8)
                .map(|bits| bits.iter().rfold(0, |byte, bit| byte << 1 | bit))
                .collect();
        }
        self.page.plain.reserve_exact(levels.len());
        self.page.plain.splice(..0, levels);
        Ok(bounds)
    }

    /// Appends the open page as dictionary indexes. Gives the dictionary up instead when it is full,
    /// when it does not make the first page smaller, or when there is no memory for it to grow.
    fn put_indexes(
        &mut self,
        values: usize,
        format: &FileFormat,
        page: &mut Vec<u8>,
    ) -> Result<Option<Bounds>> {
        if self.uses_dictionary && self.pages.is_empty() {
            self.uses_dictionary = may_pay(self.physical, &self.page.plain, values);
        }
        if !self.uses_dictionary {
            return Ok(None);
        }
        let (start, known) = (page.len(), self.dictionary.count());
        let growth = format.memory.reserve(self.dictionary.growth(values).saturating_sub(FREE_GROWTH_BYTES));
        let indexes = if growth.is_ok() {
            self.dictionary.load(self.physical)?;
            self.dictionary.index(self.physical, &self.page.plain, format.layout.dictionary_bytes)
        } else {
            None
        };
        if let Some(indexes) = indexes {
            let bit_width = usize::BITS - self.dictionary.count().saturating_sub(1).leading_zeros();
            page.push(bit_width as u8);
            rle::encode(&indexes, bit_width, page);
            if !self.pages.is_empty()
                || page.len() - start + self.dictionary.plain().len() < self.page.plain.len()
            {
                return Ok(Some(self.bounds_of_indexes(indexes)));
            }
        }
        page.truncate(start);
        self.dictionary.freeze(known);
        self.uses_dictionary = false;
        Ok(None)
    }

    fn bounds_of_indexes(&self, indexes: Vec<u32>) -> Bounds {
        // A first page has the whole dictionary's values. A float's NaNs must be counted in the page.
        if self.pages.is_empty() && !matches!(self.physical, Physical::Float | Physical::Double) {
            return Bounds::of_plain(self.physical, self.dictionary.plain());
        }
        if self.physical != Physical::Bytes {
            return Bounds::of_plain(self.physical, &self.page.plain);
        }
        let mut seen = vec![false; self.dictionary.count()];
        let distinct =
            indexes.into_iter().filter(|&index| !std::mem::replace(&mut seen[index as usize], true));
        Bounds::of_strings(self.physical, distinct.map(|index| self.dictionary.value(self.physical, index)))
    }

    pub fn finish(mut self, leaf: &Leaf, format: &FileFormat) -> Result<Chunk> {
        if self.page.rows > 0 {
            self.cut_page(leaf, format)?;
        }
        let layout = &format.layout;
        self.page = OpenPage::default();
        self.dictionary.load_values()?;
        let mut dictionary_page = Vec::new();
        let mut uncompressed_bytes: usize = self.pages.iter().map(|page| page.uncompressed_bytes).sum();
        if self.dictionary.count() > 0 {
            let plain = self.dictionary.plain();
            let compressed = leaf.compressors.dictionary.compress(plain, layout)?;
            dictionary_page =
                PageHeader::of_dictionary_page(&compressed, plain.len(), self.dictionary.count());
            uncompressed_bytes += dictionary_page.len() + plain.len();
            dictionary_page.extend_from_slice(&compressed);
        }
        let Self { stored, pages, bounds, mut bloom_filter, .. } = self;
        if let Some((filter, rate)) =
            bloom_filter.as_mut().zip(leaf.bloom_filter.and_then(|wanted| wanted.shrink_to))
        {
            filter.fold_to_target_fpp(rate);
        }
        Ok(Chunk {
            codec: layout.codec,
            dictionary_bytes: dictionary_page.len(),
            content: ChunkContent::new(dictionary_page, stored),
            string_bytes: pages.iter().map(|page| page.string_bytes).sum(),
            pages,
            uncompressed_bytes,
            bounds,
            bloom_filter,
        })
    }
}

fn put_levels(levels: &[u8], max: u8, page: &mut Vec<u8>) {
    if max > 0 {
        let header = page.len();
        page.extend([0; 4]);
        rle::encode(levels, u8::BITS - max.leading_zeros(), page);
        let length = (page.len() - header - 4) as u32;
        page[header..header + 4].copy_from_slice(&length.to_le_bytes());
    }
}
