//! What is to be computed, in Spark's terms.

use icekeel_model::{Literal, Type};

pub struct Expr {
    pub node: Node,
    pub ty: Type,
    pub operands: Vec<Expr>,
}

pub enum Node {
    /// A column of the scan, and then a field of each struct on the way.
    Column(Vec<usize>),
    Literal(Literal),
    Compare(Comparison),
    In(Vec<Literal>),
    And,
    Or,
    Not,
    IsNull,
    /// Conditions and values in turn, and last the value for the other rows.
    Case,
    Like(Pattern),
    /// In characters.
    Length,
    Arithmetic(Arithmetic, Overflow),
    Cast(Overflow),
    /// A decimal's digits as a long.
    Unscaled,
    /// One NaN for all, and 0.0 for -0.0.
    Normalise,
}

#[derive(Clone, Copy)]
pub enum Comparison {
    Equal,
    NullSafeEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Arithmetic {
    Add,
    Subtract,
    Multiply,
    /// Of doubles only.
    Divide,
    Remainder,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Overflow {
    /// An integer wraps. A decimal that does not fit is null, as is a division by zero.
    Lenient,
    /// Each of those is an error.
    Ansi,
}

/// A `LIKE` pattern.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Pattern {
    /// What lies between the `%`s, and before the first and after the last.
    pub segments: Vec<Vec<u8>>,
    /// Whether the byte 0xff, which UTF-8 never uses, stands for `_`.
    pub has_wildcards: bool,
}

pub struct Aggregation {
    pub keys: Vec<Expr>,
    pub inputs: Vec<Expr>,
    /// Each with its index into `inputs`. The result has the keys and then these.
    pub buffers: Vec<(Buffer, usize)>,
    pub memory_bytes: usize,
}

/// One column of Spark's partial aggregation buffers.
#[derive(Clone, Copy, PartialEq)]
pub enum Buffer {
    Count,
    IsEmpty,
    /// Null while it is empty, unless it starts at zero.
    Sum {
        overflow: Overflow,
        starts_at_zero: bool,
    },
    /// Null where it does not fit `precision`. In Spark's hash table it stays null from the first such row.
    DecimalSum {
        precision: u8,
        stays_null: bool,
    },
    Min,
    Max,
}
