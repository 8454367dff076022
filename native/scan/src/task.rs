//! What a scan is asked to read.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use arrow_array::ArrayRef;
use arrow_buffer::BooleanBuffer;
use icekeel_model::{Field, Literal};
use icekeel_parquet_read::ReadLimits;
use icekeel_storage::Location;

use crate::top::Top;

pub struct ScanTask {
    /// The tasks of one scan share parsed deletes under this id.
    pub scan_id: String,
    pub limits: Limits,
    pub columns: Vec<Field>,
    /// How the columns of a file without field ids get them.
    pub name_mapping: Option<Vec<MappedField>>,
    /// Whether a data file must have the size that its manifest records.
    pub checks_sizes: bool,
    pub predicates: Vec<Predicate>,
    pub delete_files: Vec<DeleteFile>,
    pub splits: Vec<Split>,
    /// Whether the predicates may rule out pages, and not only row groups.
    pub skips_pages: bool,
    pub filter: Option<Arc<dyn RowFilter>>,
    /// Only with a filter that cannot fail, and that is all that lies between the scan and the order.
    /// Never with the column that marks deleted rows, since those take no place in the order.
    pub top: Option<Top>,
}

/// The filter that the caller applies to the scan's rows. The scan only uses it to leave rows out early.
pub trait RowFilter: Send + Sync {
    /// The columns that it needs, as indexes into the task's.
    fn columns(&self) -> &[usize];

    /// Takes just those columns. `None` if it cannot tell.
    fn matches(&self, columns: &[ArrayRef], rows: usize) -> Option<BooleanBuffer>;

    /// Whether it has a test that needs no other column, and that may be tried before the others.
    fn tests_alone(&self, column: usize) -> bool;

    /// False if those tests pass none of `values`.
    fn might_match_any(&self, column: usize, values: &ArrayRef) -> bool;
}

#[derive(Clone, Copy, Debug)]
pub struct Limits {
    pub batch_rows: usize,
    pub batch_bytes: u64,
    pub prefetch_bytes: u64,
    /// How many files are opened before their turn.
    pub files_ahead: usize,
    pub delete_cache_bytes: usize,
    pub handling: Handling,
}

/// What the caller takes to work on one batch. The scan reserves it with the batch, so that the caller is never
/// refused for rows that it has been given.
#[derive(Clone, Copy, Debug)]
pub struct Handling {
    /// Of the batch's values.
    pub copies: usize,
    pub row_bytes: usize,
}

impl Handling {
    /// For dropping some rows, or making Spark's rows of them.
    pub const ONE_COPY: Self = Self { copies: 1, row_bytes: 0 };

    pub fn and(self, other: Self) -> Self {
        Self { copies: self.copies + other.copies, row_bytes: self.row_bytes + other.row_bytes }
    }
}

impl Limits {
    pub(crate) fn of_one_file(self) -> ReadLimits {
        let Self { batch_rows, batch_bytes, prefetch_bytes, .. } = self;
        ReadLimits { batch_rows, batch_bytes, prefetch_bytes }
    }
}

/// A file, with what its manifest says of it.
#[derive(Clone)]
pub struct StoredFile {
    pub location: Location,
    pub size: u64,
    pub record_count: i64,
}

pub struct Split {
    pub file: StoredFile,
    /// The split holds the row groups whose midpoint lies here.
    pub range: Range<u64>,
    /// By field id. A constant wins over the file's own column.
    pub constants: HashMap<i32, Literal>,
    /// Indexes into the task's delete files.
    pub deletes: Vec<usize>,
    /// An index into the task's predicates.
    pub predicate: usize,
}

pub struct DeleteFile {
    pub file: StoredFile,
    pub content: DeleteContent,
}

pub enum DeleteContent {
    /// Where the vector lies in its Puffin file.
    DeletionVector(Range<u64>),
    PositionFile,
    /// Already read by the caller, for one data file.
    Positions(Vec<u64>),
    /// Each key is a top-level field pruned to one leaf. `rows` is set if the caller has read them.
    Equality {
        keys: Vec<Field>,
        rows: Option<Vec<Vec<Literal>>>,
    },
}

#[derive(Clone)]
pub struct MappedField {
    pub id: Option<i32>,
    pub names: Vec<String>,
    pub children: Vec<MappedField>,
}

/// Used to skip row groups and pages, never single rows.
#[derive(Clone)]
pub enum Predicate {
    /// May match anything.
    Unknown,
    And(Vec<Predicate>),
    Or(Vec<Predicate>),
    Leaf {
        field_id: i32,
        op: Comparison,
        literals: Vec<Literal>,
    },
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Comparison {
    IsNull,
    NotNull,
    Lt,
    LtEq,
    Gt,
    GtEq,
    In,
    StartsWith,
}
