//! A finished column chunk, in the form in which `parquet` copies it into a file.

use std::io::{Cursor, Read};

use bytes::Bytes;
use icekeel_format::Codec;
use parquet::basic::{Encoding, PageType};
use parquet::column::writer::ColumnCloseResult;
use parquet::errors::Result as ParquetResult;
use parquet::file::metadata::{
    ColumnChunkMetaData, ColumnIndexBuilder, OffsetIndexBuilder, PageEncodingStats,
};
use parquet::file::reader::{ChunkReader, Length};
use parquet::schema::types::ColumnDescPtr;

use crate::bounds::{Bounds, Extremes};
use crate::physical::Physical;

pub struct Chunk {
    pub physical: Physical,
    pub codec: Codec,
    /// Empty when there is no dictionary.
    pub dictionary_page: Bytes,
    pub data_pages: Bytes,
    pub pages: Vec<PageSummary>,
    pub uncompressed_bytes: usize,
    pub bounds: Bounds,
}

pub struct PageSummary {
    pub encoding: Encoding,
    pub rows: usize,
    pub nulls: usize,
    /// Both sizes count the header.
    pub stored_bytes: usize,
    pub uncompressed_bytes: usize,
    pub indexed_bounds: Option<Extremes>,
}

impl Chunk {
    pub fn nulls(&self) -> u64 {
        self.pages.iter().map(|page| page.nulls as u64).sum()
    }

    /// The chunk's part of the footer. Offsets count from the start of the chunk.
    pub fn describe(&self, column: ColumnDescPtr) -> ParquetResult<ColumnCloseResult> {
        let dictionary_bytes = self.dictionary_page.len();
        let (mut column_index, mut offset_index) =
            (ColumnIndexBuilder::new(column.physical_type()), OffsetIndexBuilder::new());
        let (mut size, mut rows) = (dictionary_bytes as i64, 0);
        for page in &self.pages {
            offset_index.append_offset_and_size(size, page.stored_bytes as i32);
            offset_index.append_row_count(page.rows as i64);
            match page.indexed_bounds.clone() {
                Some((lower, upper)) => column_index.append(false, lower, upper, page.nulls as i64),
                None if page.nulls == page.rows => {
                    column_index.append(true, Vec::new(), Vec::new(), page.nulls as i64)
                }
                None => column_index.to_invalid(),
            }
            size += page.stored_bytes as i64;
            rows += page.rows as i64;
        }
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
        let metadata = ColumnChunkMetaData::builder(column)
            .set_compression(self.codec.to_parquet())
            .set_encodings(page_counts.iter().map(|pages| pages.encoding).chain([Encoding::RLE]).collect())
            .set_page_encoding_stats(page_counts)
            .set_total_compressed_size(size)
            .set_total_uncompressed_size(self.uncompressed_bytes as i64)
            .set_num_values(rows)
            .set_dictionary_page_offset((dictionary_bytes > 0).then_some(0))
            .set_data_page_offset(dictionary_bytes as i64)
            .set_statistics(self.bounds.to_statistics(self.physical, self.nulls()));
        Ok(ColumnCloseResult {
            bytes_written: size as u64,
            rows_written: rows as u64,
            metadata: metadata.build()?,
            bloom_filter: None,
            column_index: column_index.valid().then(|| column_index.build()).transpose()?,
            offset_index: Some(offset_index.build()),
        })
    }
}

impl Length for Chunk {
    fn len(&self) -> u64 {
        (self.dictionary_page.len() + self.data_pages.len()) as u64
    }
}

impl ChunkReader for Chunk {
    type T = std::io::Chain<Cursor<Bytes>, Cursor<Bytes>>;

    fn get_read(&self, start: u64) -> ParquetResult<Self::T> {
        let [mut first, mut second] =
            [&self.dictionary_page, &self.data_pages].map(|bytes| Cursor::new(bytes.clone()));
        first.set_position(start);
        second.set_position(start.saturating_sub(self.dictionary_page.len() as u64));
        Ok(first.chain(second))
    }

    fn get_bytes(&self, start: u64, length: usize) -> ParquetResult<Bytes> {
        let mut bytes = vec![0; length];
        self.get_read(start)?.read_exact(&mut bytes)?;
        Ok(bytes.into())
    }
}
