//! A pipeline as it is asked for.

use icekeel_functions::Expression;
use icekeel_model::Field;
use icekeel_scan::ScanTask;
use icekeel_storage::Scratch;
use icekeel_write::WriteTask;

use crate::aggregate::Aggregation;
use crate::delegate::Delegation;
use crate::exchange::Distribution;
use crate::join::{Holding, Joining, Side};
use crate::sort::Ordering;
use crate::source::SparkInput;

pub struct Operator {
    pub work: Work,
    /// A source has none.
    pub input: Option<Box<Operator>>,
}

pub enum Work {
    Scan(ScanTask),
    FromSpark(SparkInput),
    Filter {
        /// In the order in which Spark would try them.
        conjuncts: Vec<Expression>,
        /// Those of its input that it passes on.
        columns: Vec<usize>,
    },
    Project {
        computed: Vec<Expression>,
        /// The columns of each batch that it gives for one, of its input's and then the computed ones.
        outputs: Vec<Vec<usize>>,
    },
    Aggregate(Aggregation),
    /// Its keys are its first columns.
    Merge(Aggregation, Scratch),
    Delegate(Delegation),
    Sort(Ordering),
    ToFrames(Distribution),
    FromFrames(Vec<Field>),
    Admit,
    Hold(Holding),
    Join(Joining),
    Divide {
        side: Side,
        /// How often its rows will then have been divided.
        level: i32,
        scratch: Scratch,
    },
    ToSpark,
    Write(WriteTask),
}
