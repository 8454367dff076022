//! A finished column chunk, in the form in which `parquet` copies it into a file.

use std::io::{BufReader, Chain, Cursor, Read};
use std::sync::{Mutex, PoisonError};

use bytes::Bytes;
use icekeel_parquet_format::Codec;
use parquet::basic::{Encoding, PageType};
use parquet::bloom_filter::Sbbf;
use parquet::column::writer::ColumnCloseResult;
use parquet::errors::{ParquetError, Result as ParquetResult};
use parquet::file::metadata::{
    ColumnChunkMetaData, ColumnIndexBuilder, OffsetIndexBuilder, PageEncodingStats,
};
use parquet::file::reader::{ChunkReader, Length};

use crate::bounds::{Bounds, Extremes, boundary_order};
use crate::leaf::Leaf;
use crate::spill::{Spillable, SpilledReader};

const COPY_BUFFER_BYTES: usize = 256 << 10;

pub struct Chunk {
    pub codec: Codec,
    pub content: ChunkContent,
    /// Zero when there is no dictionary page.
    pub dictionary_bytes: usize,
    pub bloom_filter: Option<Sbbf>,
    pub pages: Vec<PageSummary>,
    pub uncompressed_bytes: usize,
    /// As a page's.
    pub string_bytes: Option<i64>,
    pub bounds: Bounds,
}

pub struct PageSummary {
    pub encoding: Encoding,
    pub rows: usize,
    /// Values and nulls together.
    pub slots: usize,
    pub nulls: usize,
    /// Both sizes count the header.
    pub stored_bytes: usize,
    pub uncompressed_bytes: usize,
    pub indexed_bounds: Option<Extremes>,
    /// Of a column of strings: their bytes without their lengths, which tells a reader what a batch will take.
    pub string_bytes: Option<i64>,
}

impl Chunk {
    pub fn nulls(&self) -> u64 {
        self.pages.iter().map(|page| page.nulls as u64).sum()
    }

    /// The chunk's part of the footer. Offsets count from the start of the chunk.
    pub fn describe(&mut self, leaf: &Leaf) -> ParquetResult<ColumnCloseResult> {
        let (column, dictionary_bytes) = (leaf.descriptor.clone(), self.dictionary_bytes);
        let (mut column_index, mut offset_index) =
            (ColumnIndexBuilder::new(column.physical_type()), OffsetIndexBuilder::new());
        let (mut size, mut rows) = (dictionary_bytes as i64, 0);
        for page in &self.pages {
            offset_index.append_offset_and_size(size, page.stored_bytes as i32);
            offset_index.append_row_count(page.rows as i64);
            offset_index.append_unencoded_byte_array_data_bytes(page.string_bytes);
            match page.indexed_bounds.clone() {
                Some((lower, upper)) => column_index.append(false, lower, upper, page.nulls as i64),
                None if page.nulls == page.slots => {
                    column_index.append(true, Vec::new(), Vec::new(), page.nulls as i64)
                }
                None => column_index.to_invalid(),
            }
            size += page.stored_bytes as i64;
            rows += page.rows as i64;
        }
        let indexed = Vec::from_iter(self.pages.iter().filter_map(|page| page.indexed_bounds.as_ref()));
        column_index.set_boundary_order(boundary_order(leaf.physical, &indexed));
        let data_pages = |encoding| {
            (
                PageType::DATA_PAGE,
                encoding,
                self.pages.iter().filter(|page| page.encoding == encoding).count(),
            )
        };
        let dictionary_pages =
            (PageType::DICTIONARY_PAGE, Encoding::PLAIN_DICTIONARY, usize::from(dictionary_bytes > 0));
        let page_counts: Vec<_> =
            [dictionary_pages, data_pages(Encoding::PLAIN_DICTIONARY), data_pages(Encoding::PLAIN)]
                .into_iter()
                .filter(|&(_, _, count)| count > 0)
                .map(|(page_type, encoding, count)| PageEncodingStats {
                    page_type,
                    encoding,
                    count: count as i32,
                })
                .collect();
        let mut metadata = ColumnChunkMetaData::builder(column)
            .set_compression(self.codec.to_parquet())
            .set_encodings(page_counts.iter().map(|pages| pages.encoding).chain([Encoding::RLE]).collect())
            .set_page_encoding_stats(page_counts)
            .set_total_compressed_size(size)
            .set_total_uncompressed_size(self.uncompressed_bytes as i64)
            .set_num_values(self.pages.iter().map(|page| page.slots as i64).sum())
            .set_unencoded_byte_array_data_bytes(self.string_bytes)
            .set_dictionary_page_offset((dictionary_bytes > 0).then_some(0))
            .set_data_page_offset(dictionary_bytes as i64);
        if leaf.has_statistics {
            metadata = metadata.set_statistics(self.bounds.to_statistics(leaf.physical, self.nulls()));
        }
        let has_column_index = leaf.has_statistics && leaf.is_ordered && column_index.valid();
        Ok(ColumnCloseResult {
            bytes_written: size as u64,
            rows_written: rows as u64,
            metadata: metadata.build()?,
            bloom_filter: self.bloom_filter.take(),
            column_index: has_column_index.then(|| column_index.build()).transpose()?,
            offset_index: Some(offset_index.build()),
        })
    }
}

type Pages = BufReader<Chain<Cursor<Vec<u8>>, SpilledReader>>;

/// The chunk's pages, which `parquet` reads once, from the start.
pub struct ChunkContent {
    size: usize,
    pages: Mutex<Option<Pages>>,
}

impl ChunkContent {
    pub fn new(dictionary_page: Vec<u8>, data_pages: Spillable) -> Self {
        let size = dictionary_page.len() + data_pages.size();
        let pages = Cursor::new(dictionary_page).chain(data_pages.into_reader());
        Self { size, pages: Mutex::new(Some(BufReader::with_capacity(size.min(COPY_BUFFER_BYTES), pages))) }
    }
}

impl Length for ChunkContent {
    fn len(&self) -> u64 {
        self.size as u64
    }
}

impl ChunkReader for ChunkContent {
    type T = Pages;

    fn get_read(&self, start: u64) -> ParquetResult<Pages> {
        let pages = self.pages.lock().unwrap_or_else(PoisonError::into_inner).take().filter(|_| start == 0);
        pages.ok_or_else(|| ParquetError::General("a chunk is read once, from its start".into()))
    }

    fn get_bytes(&self, start: u64, length: usize) -> ParquetResult<Bytes> {
        let mut bytes = vec![0; length];
        self.get_read(start)?.read_exact(&mut bytes)?;
        Ok(bytes.into())
    }
}
