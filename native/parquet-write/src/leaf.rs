//! One column of a file.

use icekeel_error::{Error, Result};
use parquet::basic::LogicalType;
use parquet::schema::types::ColumnDescPtr;

use crate::compression::{Compressors, SpareBytes};
use crate::layout::BloomFilter;
use crate::physical::Physical;

/// What the caller asks of a column.
#[derive(Clone, Copy)]
pub struct LeafOptions {
    pub physical: Physical,
    pub uses_dictionary: bool,
    pub has_statistics: bool,
    /// Values with no order have no bounds.
    pub is_ordered: bool,
    pub bloom_filter: Option<BloomFilter>,
}

pub struct Leaf {
    pub physical: Physical,
    pub max_definition: u8,
    pub max_repetition: u8,
    pub(crate) descriptor: ColumnDescPtr,
    pub(crate) compressors: Compressors,
    pub(crate) uses_dictionary: bool,
    pub(crate) has_statistics: bool,
    pub(crate) is_ordered: bool,
    pub(crate) bloom_filter: Option<BloomFilter>,
}

impl Leaf {
    pub(crate) fn new(
        descriptor: ColumnDescPtr,
        options: LeafOptions,
        spare_bytes: &SpareBytes,
    ) -> Result<Self> {
        let LeafOptions { physical, uses_dictionary, has_statistics, is_ordered, bloom_filter } = options;
        let level =
            |level| u8::try_from(level).map_err(|_| Error::unsupported("a column is nested too deep"));
        Ok(Self {
            physical,
            max_definition: level(descriptor.max_def_level())?,
            max_repetition: level(descriptor.max_rep_level())?,
            descriptor,
            compressors: Compressors::new(physical, spare_bytes),
            // parquet-java's version 1 writer has no dictionary for these two.
            uses_dictionary: uses_dictionary && !matches!(physical, Physical::Boolean | Physical::Fixed(_)),
            has_statistics,
            is_ordered,
            bloom_filter: bloom_filter.filter(|_| physical != Physical::Boolean),
        })
    }

    pub(crate) fn is_text(&self) -> bool {
        self.descriptor.logical_type_ref() == Some(&LogicalType::String)
    }
}
