//! Refuses a delta-encoded page whose counts would exhaust memory: the decoder allocates by them.

use icekeel_error::{Error, Result};
use parquet::basic::Encoding;

use crate::page_header::{PageHeader, PageKind};
use crate::thrift::take_varint;

/// Writers use 128 or 256.
const MAX_BLOCK_VALUES: u64 = 1 << 20;

/// `page` is decompressed. `level_runs` says how many kinds of level come before its values.
pub fn check_delta_counts(header: &PageHeader, page: &[u8], level_runs: usize) -> Result<()> {
    let sequences = match header.encoding {
        Encoding::DELTA_BINARY_PACKED | Encoding::DELTA_LENGTH_BYTE_ARRAY => 1,
        Encoding::DELTA_BYTE_ARRAY => 2,
        _ => return Ok(()),
    };
    let check = || {
        let mut rest = values_of(header, page, level_runs)?;
        (0..sequences).try_for_each(|_| {
            if rest.is_empty() { Some(()) } else { pass_sequence(&mut rest, header.values) }
        })
    };
    check().ok_or_else(|| Error::corrupt("a delta-encoded page claims counts that it cannot hold"))
}

fn values_of<'a>(header: &PageHeader, page: &'a [u8], level_runs: usize) -> Option<&'a [u8]> {
    match header.kind {
        PageKind::DataV2 { definition_bytes, repetition_bytes, .. } => {
            page.get(definition_bytes as usize + repetition_bytes as usize..)
        }
        _ => (0..level_runs).try_fold(page, |rest, _| {
            let (length, rest) = rest.split_first_chunk()?;
            rest.get(u32::from_le_bytes(*length) as usize..)
        }),
    }
}

fn pass_sequence(rest: &mut &[u8], max_values: u32) -> Option<()> {
    let (block, miniblocks, values, _first) =
        (take_varint(rest)?, take_varint(rest)?, take_varint(rest)?, take_varint(rest)?);
    if block > MAX_BLOCK_VALUES || !(1..=block).contains(&miniblocks) || values > max_values.into() {
        return None;
    }
    let (miniblock, mut left) = (block / miniblocks, values.saturating_sub(1));
    while left > 0 {
        let _least_delta = take_varint(rest)?;
        for &width in rest.split_off(..miniblocks as usize)? {
            // Not every writer pads the last miniblock.
            let bytes = if left > 0 { miniblock as usize * usize::from(width) / 8 } else { 0 };
            *rest = rest.get(bytes..).unwrap_or_default();
            left = left.saturating_sub(miniblock);
        }
    }
    Some(())
}
