//! The keys by which a stage sorts or partitions its rows.

use arrow::array::Array;
use icekeel_error::Result;
use icekeel_functions::{Expression, Node};
use icekeel_shuffle::{Direction, KeyOrder, Load};

use crate::batch::Batch;
use crate::values::Values;

/// What encoding adds to a key at most, with the view of the result.
pub const ENCODING_BYTES: usize = 56;

pub struct Key {
    pub value: Expression,
    pub direction: Direction,
}

pub struct Keys {
    pub values: Values,
    /// For each key that is a string, the columns that it reads and how many copies of them it can be.
    strings: Vec<(Vec<usize>, usize)>,
    fixed_bytes: usize,
}

impl Keys {
    pub fn new(keys: &[Key]) -> Result<Self> {
        let values = Values::new(keys.iter().map(|key| &key.value))?;
        let (mut strings, mut fixed_bytes) = (Vec::new(), ENCODING_BYTES);
        for key in keys {
            // A number is encoded as its bytes after one that says whether it is null.
            match key.value.ty.to_arrow().primitive_width() {
                Some(width) => fixed_bytes += 1 + width,
                None => {
                    fixed_bytes += ENCODING_BYTES + key.value.held().bytes;
                    let mut columns = Vec::new();
                    add_columns(&key.value, &mut columns);
                    strings.push((columns, key.value.size().copies));
                }
            }
        }
        Ok(Self { values, strings, fixed_bytes })
    }

    pub fn order(keys: &[Key]) -> Result<KeyOrder> {
        KeyOrder::new(keys.iter().map(|key| (&key.value.ty, key.direction)))
    }

    /// The most that a batch's keys take once they are encoded.
    pub fn encoded(&self, batch: &Batch) -> Load {
        let (mut bytes, mut longest_row) = (0, 0);
        for (columns, copies) in &self.strings {
            let columns = Vec::from_iter(columns.iter().map(|&column| batch.rows.column(column).clone()));
            let load = Load::of(&columns, batch.rows.len());
            bytes += copies * load.bytes;
            longest_row += copies * load.longest_row;
        }
        let with_marks = |bytes: usize| bytes + bytes / 32;
        Load {
            bytes: with_marks(bytes) + batch.rows.len() * self.fixed_bytes,
            longest_row: with_marks(longest_row) + self.fixed_bytes,
        }
    }

    /// What working them out takes for a moment, as values and encoded.
    pub fn working_bytes(&self, encoded: Load, rows: usize) -> usize {
        (2 + self.values.held.copies) * encoded.bytes + rows * self.values.held.bytes
    }
}

fn add_columns(expression: &Expression, columns: &mut Vec<usize>) {
    match &expression.node {
        Node::Column(path) => columns.extend(path.first()),
        Node::Literal(_) => {}
        Node::Call(call) => call.operands.iter().for_each(|operand| add_columns(operand, columns)),
    }
}
