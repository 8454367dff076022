//! Goes through a column of strings, and makes one.

use std::fmt;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, BinaryViewArray, MAX_INLINE_VIEW_LEN};
use arrow::buffer::{Buffer, NullBuffer};
use datafusion_common::Result;
use icekeel_spark_rows::view;

use crate::doubt::doubt;

const REMEMBERED: usize = 256;
/// No string has this view.
const NO_VIEW: u128 = u128::MAX;

/// The JVM repairs a string that is not UTF-8 in ways of its own.
pub fn utf8(bytes: &[u8]) -> Result<&str> {
    str::from_utf8(bytes).map_err(|_| doubt())
}

/// Rows that share a dictionary entry have equal views, so with this each entry is worked on about once.
pub struct Remembered<T>([(u128, T); REMEMBERED]);

impl<T: Copy + Default> Remembered<T> {
    pub fn new() -> Self {
        Self([(NO_VIEW, T::default()); REMEMBERED])
    }

    #[inline]
    pub fn get(&mut self, view: u128, work_out: impl FnOnce() -> T) -> T {
        let hash = ((view >> 64) as u64 ^ view as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        let slot = &mut self.0[(hash >> 56) as usize];
        if slot.0 != view {
            *slot = (view, work_out());
        }
        slot.1
    }
}

/// A value for each row, which is the default where the string is null. Any error is a doubt.
pub fn remembering<T: Copy + Default>(
    strings: &ArrayRef,
    mut of: impl FnMut(&[u8]) -> Result<T>,
) -> Result<Vec<T>> {
    let (strings, mut remembered, mut is_in_doubt) = (strings.as_binary_view(), Remembered::new(), false);
    let mut values = Vec::with_capacity(strings.len());
    for (row, &view) in strings.views().iter().enumerate() {
        let work_out = || of(strings.value(row)).inspect_err(|_| is_in_doubt = true).unwrap_or_default();
        values.push(if strings.is_null(row) { T::default() } else { remembered.get(view, work_out) });
        if is_in_doubt {
            return Err(doubt());
        }
    }
    Ok(values)
}

/// Takes the parts of one string after another.
#[derive(Default)]
pub struct Writer {
    bytes: Vec<u8>,
    start: usize,
    is_null: bool,
    has_nulls: bool,
}

impl Writer {
    #[inline]
    pub fn put(&mut self, part: &[u8]) {
        self.bytes.extend_from_slice(part);
    }

    /// What has been put of this string.
    pub fn written(&mut self) -> &mut [u8] {
        &mut self.bytes[self.start..]
    }

    pub fn truncate(&mut self, length: usize) {
        self.bytes.truncate(self.start + length);
    }

    /// In place of any part.
    pub fn put_null(&mut self) {
        (self.is_null, self.has_nulls) = (true, true);
    }

    pub fn print(&mut self, value: impl fmt::Display) -> Result<()> {
        fmt::Write::write_fmt(self, format_args!("{value}")).map_err(|_| doubt())
    }

    #[inline]
    fn end(&mut self) -> Result<u128> {
        if self.bytes.len() > i32::MAX as usize {
            return Err(doubt());
        }
        let view = view(&self.bytes, self.start, self.bytes.len());
        if view as u32 <= MAX_INLINE_VIEW_LEN {
            self.bytes.truncate(self.start);
        }
        self.start = self.bytes.len();
        Ok(if std::mem::take(&mut self.is_null) { NO_VIEW } else { view })
    }

    fn finish(self, mut views: Vec<u128>, mut nulls: Option<NullBuffer>) -> Result<ArrayRef> {
        if self.has_nulls {
            let made: NullBuffer = views.iter().map(|&view| view != NO_VIEW).collect();
            nulls = NullBuffer::union(nulls.as_ref(), Some(&made));
            views.iter_mut().filter(|view| **view == NO_VIEW).for_each(|view| *view = 0);
        }
        Ok(Arc::new(BinaryViewArray::try_new(views.into(), vec![Buffer::from_vec(self.bytes)], nulls)?))
    }
}

impl fmt::Write for Writer {
    fn write_str(&mut self, part: &str) -> fmt::Result {
        self.put(part.as_bytes());
        Ok(())
    }
}

/// Makes a string of each string.
pub fn map_text(
    strings: &ArrayRef,
    mut write: impl FnMut(&[u8], &mut Writer) -> Result<()>,
) -> Result<ArrayRef> {
    let mut writer = Writer::default();
    let views = remembering(strings, |text| write(text, &mut writer).and_then(|()| writer.end()))?;
    writer.finish(views, strings.nulls().cloned())
}

/// Makes a string for each row that is not among `nulls`.
pub fn build(
    rows: usize,
    nulls: Option<NullBuffer>,
    mut write: impl FnMut(usize, &mut Writer) -> Result<()>,
) -> Result<ArrayRef> {
    let (mut writer, mut views) = (Writer::default(), vec![0; rows]);
    for (row, view) in views.iter_mut().enumerate() {
        if nulls.as_ref().is_none_or(|nulls| nulls.is_valid(row)) {
            write(row, &mut writer)?;
            *view = writer.end()?;
        }
    }
    writer.finish(views, nulls)
}
