//! A hash join, in three stages that Spark feeds. `Hold` keeps the rows of the build side, `Join` matches the probe
//! side's against them, and `Divide` cuts a side that is too large into parts on disk.

mod divide;
mod hold;
mod pairs;
mod probe;
mod stage;
mod table;
#[cfg(test)]
mod tests;

use arrow::array::ArrayRef;
use icekeel_error::{Error, Result};
use icekeel_functions::{carried, normalised};
use icekeel_memory::TaskMemory;
use icekeel_model::Field;
use icekeel_shuffle::Shape;

pub(crate) use self::divide::Divide;
pub(crate) use self::hold::Hold;
pub use self::hold::Holding;
pub(crate) use self::stage::Join;
pub use self::stage::{Joining, Matching};

/// The columns of one side of a join.
#[derive(Clone)]
pub struct Side {
    pub columns: Vec<Field>,
    /// Indexes into `columns`.
    pub keys: Vec<usize>,
}

impl Side {
    fn shape(&self, memory: &TaskMemory) -> Shape {
        Shape::new(self.columns.iter().map(|column| column.ty.to_arrow()).collect(), memory.share())
    }

    /// In their carriers, with one NaN and one zero.
    fn keys_of(&self, columns: &[ArrayRef]) -> Result<Vec<ArrayRef>> {
        let key =
            |&place: &usize| carried(&columns[place], &self.columns[place].ty).map(|key| normalised(&key));
        self.keys.iter().map(key).collect::<Result<_, _>>().map_err(Error::internal)
    }
}
