//! UUIDs, which Spark holds as text.

use icekeel_error::{Error, Result};

const MAX_TEXT_BYTES: usize = 36;
const PART_BITS: [u32; 5] = [32, 16, 16, 16, 48];

/// Takes what `java.util.UUID` does: five hexadecimal parts of any length, each cut to its width.
pub fn parse(text: &[u8]) -> Result<[u8; 16]> {
    let read = || {
        let mut parts = str::from_utf8(text).ok().filter(|text| text.len() <= MAX_TEXT_BYTES)?.split('-');
        let mut uuid = 0u128;
        for bits in PART_BITS {
            uuid = uuid << bits | i64::from_str_radix(parts.next()?, 16).ok()? as u128 & ((1 << bits) - 1);
        }
        parts.next().is_none().then(|| uuid.to_be_bytes())
    };
    read().ok_or_else(|| {
        let start = String::from_utf8_lossy(&text[..text.len().min(2 * MAX_TEXT_BYTES)]);
        Error::unsupported(format!("{start:?} is not a UUID"))
    })
}
