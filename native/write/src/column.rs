//! Encodes one column of one row group.
//!
//! Pages are cut, and a dictionary is kept or dropped, where parquet-java would. So files come out
//! about the same size, and roll at about the same row.

use std::ops::Range;

use arrow_buffer::BooleanBufferBuilder;
use icekeel_error::{Error, Result};
use icekeel_format::{Codec, PageHeader};
use parquet::basic::Encoding;

use crate::bounds::Bounds;
use crate::chunk::{Chunk, PageSummary};
use crate::dictionary::Dictionary;
use crate::physical::{Input, Physical};
use crate::rle;
use crate::task::Layout;

/// Parquet counts a page's bytes in an `i32`, and a codec can make them a little more.
const MAX_PAGE_BYTES: usize = 1800 << 20;
/// A page with longer bounds leaves its chunk without a column index.
const MAX_INDEXED_BOUNDS_BYTES: usize = 512;

pub struct ColumnEncoder {
    physical: Physical,
    optional: bool,
    /// The open page.
    plain: Vec<u8>,
    defined: BooleanBufferBuilder,
    dictionary: Dictionary,
    uses_dictionary: bool,
    /// The finished pages.
    stored: Vec<u8>,
    pages: Vec<PageSummary>,
    bounds: Bounds,
}

impl ColumnEncoder {
    pub fn new(physical: Physical, optional: bool, layout: &Layout) -> Self {
        Self {
            physical,
            optional,
            plain: Vec::new(),
            defined: BooleanBufferBuilder::new(0),
            dictionary: Dictionary::default(),
            uses_dictionary: layout.dictionary_bytes > 0 && physical != Physical::Boolean,
            stored: Vec::new(),
            pages: Vec::new(),
            bounds: Bounds::default(),
        }
    }

    /// What parquet-java counts towards the size of a row group or a file.
    pub fn buffered_bytes(&self) -> usize {
        self.stored.len()
            + if self.physical == Physical::Boolean { self.plain.len() / 8 } else { self.plain.len() }
    }

    pub fn memory(&self) -> usize {
        let pages = self.pages.capacity() * size_of::<PageSummary>();
        self.plain.capacity()
            + self.defined.capacity() / 8
            + self.dictionary.memory()
            + self.stored.capacity()
            + pages
    }

    pub fn append(&mut self, input: &Input, mut rows: Range<usize>, layout: &Layout) -> Result<()> {
        while !rows.is_empty() {
            let fitting = rows.start..rows.end.min(rows.start + layout.page_rows - self.defined.len());
            let end = input.copy_plain(self.physical, fitting, layout.page_bytes, &mut self.plain);
            match &input.nulls {
                Some(nulls) => self.defined.append_buffer(&nulls.inner().slice(rows.start, end - rows.start)),
                None => self.defined.append_n(end - rows.start, true),
            }
            rows.start = end;
            if self.defined.len() == layout.page_rows || self.plain.len() >= layout.page_bytes {
                self.cut_page(layout)?;
            }
        }
        Ok(())
    }

    fn cut_page(&mut self, layout: &Layout) -> Result<()> {
        if self.plain.len() > MAX_PAGE_BYTES {
            return Err(Error::unsupported(format!(
                "a page has {} bytes; the limit is {MAX_PAGE_BYTES}",
                self.plain.len()
            )));
        }
        let defined = self.defined.finish();
        let (rows, nulls) = (defined.len(), defined.len() - defined.count_set_bits());
        let mut page = Vec::new();
        if self.optional {
            let mut levels = Vec::new();
            match nulls {
                0 => rle::put_run(1, rows, 1, &mut levels),
                _ => rle::encode(&defined.iter().map(u32::from).collect::<Vec<_>>(), 1, &mut levels),
            }
            page.extend((levels.len() as u32).to_le_bytes());
            page.extend(levels);
        } else if nulls > 0 {
            return Err(Error::unsupported("the column is required, and a value is null"));
        }

        let (encoding, bounds) = match self.put_indexes(layout, &mut page) {
            Some(bounds) => (Encoding::PLAIN_DICTIONARY, bounds),
            None => {
                if self.physical == Physical::Boolean {
                    page.extend(
                        self.plain.chunks(8).map(|bits| bits.iter().rfold(0, |byte, bit| byte << 1 | bit)),
                    );
                } else {
                    page.extend_from_slice(&self.plain);
                }
                (Encoding::PLAIN, Bounds::of_plain(self.physical, &self.plain))
            }
        };
        self.plain.clear();

        // zstd's default level searches harder than its first, which pays only on text.
        let is_text = self.physical == Physical::Bytes && encoding == Encoding::PLAIN;
        let level = layout.compression_level.or((layout.codec == Codec::Zstd && !is_text).then_some(1));
        let compressed = layout.codec.compress(&page, level)?;
        let start = self.stored.len();
        PageHeader::write_data_page(&mut self.stored, &compressed, page.len(), rows, encoding);
        let stored_bytes = self.stored.len() - start;
        let uncompressed_bytes = stored_bytes - compressed.len() + page.len();
        let indexed_bounds = bounds.for_parquet(self.physical, MAX_INDEXED_BOUNDS_BYTES);
        self.pages.push(PageSummary {
            encoding,
            rows,
            nulls,
            stored_bytes,
            uncompressed_bytes,
            indexed_bounds,
        });
        self.bounds.merge(self.physical, &bounds);
        Ok(())
    }

    /// Appends the open page as dictionary indexes. Gives the dictionary up instead when it is full,
    /// or when it does not make the first page smaller.
    fn put_indexes(&mut self, layout: &Layout, page: &mut Vec<u8>) -> Option<Bounds> {
        if !self.uses_dictionary {
            return None;
        }
        let (start, known) = (page.len(), self.dictionary.count());
        if let Some(indexes) = self.dictionary.index(self.physical, &self.plain, layout.dictionary_bytes) {
            let bit_width = usize::BITS - self.dictionary.count().saturating_sub(1).leading_zeros();
            page.push(bit_width as u8);
            rle::encode(&indexes, bit_width, page);
            if !self.pages.is_empty() || page.len() - start + self.dictionary.plain().len() < self.plain.len()
            {
                return Some(self.bounds_of_indexes(indexes));
            }
        }
        page.truncate(start);
        self.dictionary.freeze(known);
        self.uses_dictionary = false;
        None
    }

    fn bounds_of_indexes(&self, indexes: Vec<u32>) -> Bounds {
        if self.physical != Physical::Bytes {
            return Bounds::of_plain(self.physical, &self.plain);
        }
        let mut seen = vec![false; self.dictionary.count()];
        let distinct =
            indexes.into_iter().filter(|&index| !std::mem::replace(&mut seen[index as usize], true));
        Bounds::of_strings(self.physical, distinct.map(|index| self.dictionary.value(self.physical, index)))
    }

    pub fn finish(mut self, layout: &Layout) -> Result<Chunk> {
        if !self.defined.is_empty() {
            self.cut_page(layout)?;
        }
        let mut dictionary_page = Vec::new();
        let mut uncompressed_bytes: usize = self.pages.iter().map(|page| page.uncompressed_bytes).sum();
        if self.dictionary.count() > 0 {
            let plain = self.dictionary.plain();
            let compressed = layout.codec.compress(plain, layout.compression_level)?;
            PageHeader::write_dictionary_page(
                &mut dictionary_page,
                &compressed,
                plain.len(),
                self.dictionary.count(),
            );
            uncompressed_bytes += dictionary_page.len() - compressed.len() + plain.len();
        }
        let Self { physical, stored, pages, bounds, .. } = self;
        let (dictionary_page, data_pages) = (dictionary_page.into(), stored.into());
        Ok(Chunk {
            physical,
            codec: layout.codec,
            dictionary_page,
            data_pages,
            pages,
            uncompressed_bytes,
            bounds,
        })
    }
}
