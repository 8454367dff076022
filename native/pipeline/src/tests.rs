use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, BooleanArray, Int64Array};
use arrow::datatypes::Int64Type;
use icekeel_error::Result;
use icekeel_functions::{Expression, Overflow};
use icekeel_memory::{Budget, Pool, Refusals};
use icekeel_model::{Field, Literal, Type};
use icekeel_spark_rows::write_run;
use icekeel_storage::{Interrupt, Scratch};
use icekeel_write::{DataFile, Host};

use crate::{Aggregation, Batch, Buffer, Operator, Origin, Pipeline, SparkInput, Step, Work};

pub struct NoFiles;

impl Host for NoFiles {
    fn partition_of(&mut self, _: usize) -> Result<u32> {
        unreachable!("no pipeline here writes")
    }

    fn accept(&mut self, _: DataFile) -> Result<()> {
        unreachable!("no pipeline here writes")
    }
}

fn column(index: usize) -> Expression {
    Expression::column(index, Type::Long)
}

/// It is in doubt where the second column is zero.
fn remainder() -> Expression {
    Expression::call("remainder", vec![column(0), column(1)], Overflow::Ansi, Type::Long)
}

fn divisible(columns: Vec<usize>) -> Work {
    let zero = Expression::literal(Literal::Integer(0), Type::Long);
    let test = Expression::call("equal", vec![remainder(), zero], Overflow::Lenient, Type::Boolean);
    Work::Filter { conjuncts: vec![test], columns }
}

fn sum(keys: Vec<Expression>, input: Expression) -> Work {
    let buffers = vec![Buffer { accumulator: "ansi_sum".into(), inputs: vec![0], precision: 0 }];
    Work::Aggregate(Aggregation { columns: fields(keys.len() + 1), keys, inputs: vec![input], buffers })
}

pub fn fields(count: usize) -> Vec<Field> {
    vec![Field::optional(0, "value", Type::Long); count]
}

fn from_spark() -> Work {
    Work::FromSpark(SparkInput::new(fields(2), Vec::new()))
}

pub fn chain(works: Vec<Work>, cap: usize) -> Result<Pipeline> {
    chain_within(works, Budget::new(cap, 1))
}

fn chain_within(works: Vec<Work>, budget: Budget) -> Result<Pipeline> {
    let root = works.into_iter().fold(None, |input, work| Some(Box::new(Operator { work, input })));
    let pool: &'static Pool = Box::leak(Box::default());
    Pipeline::new(*root.unwrap(), Interrupt::NEVER, pool.slot(0, budget))
}

fn pipeline(stages: Vec<Work>) -> Pipeline {
    chain([from_spark()].into_iter().chain(stages).chain([Work::ToSpark]).collect(), 1 << 20).unwrap()
}

fn longs(values: &[i64]) -> ArrayRef {
    Arc::new(Int64Array::from(values.to_vec()))
}

fn offer(pipeline: &mut Pipeline, left: &[i64], right: &[i64]) {
    let origin = Some(Origin { split: 3, positions: 10..20 });
    pipeline
        .input()
        .unwrap()
        .offer(Batch::new(vec![longs(left), longs(right)], left.len(), origin).unwrap())
        .unwrap();
}

pub fn answer(pipeline: &mut Pipeline, stage: usize, values: ArrayRef) -> Result<()> {
    let mut rows = Vec::new();
    write_run(&Batch::new(vec![Arc::clone(&values)], values.len(), None)?.rows, 0, &mut rows)?;
    rows[..8].fill(0);
    pipeline.answer(stage, rows)
}

fn advance(pipeline: &mut Pipeline) -> String {
    let show = |batch: Batch| {
        let values =
            batch.rows.columns().iter().map(|column| column.as_primitive::<Int64Type>().values().to_vec());
        format!("{:?}", values.collect::<Vec<_>>())
    };
    match pipeline.advance(&mut NoFiles).unwrap() {
        Step::Output(batch) => show(batch),
        Step::InDoubt(stage, batch) => format!("stage {stage} doubts {}", show(batch)),
        Step::SumOverflowed => "overflowed".into(),
        Step::LeftToJava(_) => unreachable!("no pipeline here scans"),
        Step::Refused(_) => "refused".into(),
        Step::NeedsInput => "needs input".into(),
        Step::Ended => "ended".into(),
    }
}

#[test]
fn a_filtered_batch_keeps_its_split_and_its_stretch_of_the_file() {
    let mut pipeline = pipeline(vec![divisible(vec![0])]);
    offer(&mut pipeline, &[6, 7, 8], &[3, 3, 4]);
    let Step::Output(batch) = pipeline.advance(&mut NoFiles).unwrap() else { panic!("there is no output") };
    assert_eq!(batch.rows.columns(), [longs(&[6, 8])]);
    assert_eq!(batch.origin, Some(Origin { split: 3, positions: 10..20 }));
    assert_eq!(advance(&mut pipeline), "needs input");
    pipeline.input().unwrap().end();
    assert_eq!(advance(&mut pipeline), "ended");
}

#[test]
fn sparks_answers_go_on_through_the_later_stages_in_their_turn() {
    let mut pipeline = pipeline(vec![divisible(vec![0]), sum(Vec::new(), column(0))]);
    offer(&mut pipeline, &[6, 7, 100], &[3, 3, 0]);
    for _ in 0..2 {
        assert_eq!(advance(&mut pipeline), "stage 0 doubts [[6, 7, 100], [3, 3, 0]]");
    }
    answer(&mut pipeline, 0, Arc::new(BooleanArray::from(vec![true, false, true]))).unwrap();
    assert_eq!(advance(&mut pipeline), "needs input");
    offer(&mut pipeline, &[1000], &[1]);
    pipeline.input().unwrap().end();
    assert_eq!(advance(&mut pipeline), "[[1106]]");
    assert_eq!(advance(&mut pipeline), "ended");
    assert_eq!(Vec::from_iter(pipeline.metrics()), [("rows_left_to_spark", 3), ("bytes_spilled", 0)]);
}

#[test]
fn the_rows_before_one_that_fails_are_given_first() {
    let mut pipeline = pipeline(vec![divisible(vec![0, 1])]);
    offer(&mut pipeline, &[6, 7, 100], &[3, 3, 0]);
    advance(&mut pipeline);
    answer(&mut pipeline, 0, Arc::new(BooleanArray::from(vec![true, false]))).unwrap();
    assert_eq!(advance(&mut pipeline), "[[6], [3]]");
    assert_eq!(advance(&mut pipeline), "stage 0 doubts [[100], [0]]");
}

#[test]
fn an_aggregate_takes_nothing_of_a_batch_that_it_doubts() {
    let mut pipeline = pipeline(vec![sum(Vec::new(), remainder())]);
    offer(&mut pipeline, &[7, 8], &[4, 0]);
    assert_eq!(advance(&mut pipeline), "stage 0 doubts [[7, 8], [4, 0]]");
    answer(&mut pipeline, 0, longs(&[3, 50])).unwrap();
    pipeline.input().unwrap().end();
    assert_eq!(advance(&mut pipeline), "[[53]]");
}

#[test]
fn an_overflowed_sum_gives_no_groups() {
    let mut pipeline = pipeline(vec![sum(Vec::new(), column(0))]);
    offer(&mut pipeline, &[i64::MAX, 1], &[0, 0]);
    pipeline.input().unwrap().end();
    assert_eq!([advance(&mut pipeline), advance(&mut pipeline)], ["overflowed"; 2]);
}

#[test]
fn groups_that_fill_their_memory_are_given_early() {
    let mut pipeline = chain(vec![from_spark(), sum(vec![column(0)], column(1)), Work::ToSpark], 1).unwrap();
    for _ in 0..2 {
        offer(&mut pipeline, &[1, 2, 1, 2], &[10, 20, 30, 40]);
        let steps = [(); 3].map(|()| advance(&mut pipeline));
        assert_eq!(steps, ["[[1], [40]]", "[[2], [60]]", "needs input"]);
    }
    pipeline.input().unwrap().end();
    assert_eq!(advance(&mut pipeline), "ended");
}

#[test]
fn rows_that_have_no_room_are_not_copied_and_the_held_groups_stay() {
    let mut pipeline = pipeline(vec![sum(vec![column(0)], column(1))]);
    offer(&mut pipeline, &[1, 1], &[10, 20]);
    assert_eq!(advance(&mut pipeline), "needs input");
    pipeline.offer_rows(1 << 20, || unreachable!("there is no room")).unwrap();
    assert_eq!(advance(&mut pipeline), "refused");
    pipeline.input().unwrap().end();
    assert_eq!(advance(&mut pipeline), "[[1], [30]]");
}

#[test]
fn a_misplaced_part_or_an_unasked_answer_is_an_error() {
    assert!(chain(vec![from_spark(), divisible(vec![0])], 1).is_err());
    assert!(chain(vec![divisible(vec![0]), Work::ToSpark], 1).is_err());
    let mut pipeline = pipeline(vec![sum(Vec::new(), remainder())]);
    assert!(answer(&mut pipeline, 0, longs(&[1])).is_err());
    offer(&mut pipeline, &[7], &[0]);
    advance(&mut pipeline);
    assert!(answer(&mut pipeline, 0, longs(&[1, 2])).is_err());
    assert!(answer(&mut pipeline, 1, longs(&[1])).is_err());
}

/// Merges random sums until it is refused. Returns whether it was after its first group, whether it was at all, and
/// whether it spilled.
fn merge(seed: u64, groups: i64, budget: Budget) -> (bool, bool, bool) {
    let (mut random, directory) = (fastrand::Rng::with_seed(seed), tempfile::tempdir().unwrap());
    let Work::Aggregate(aggregation) = sum(vec![column(0)], column(1)) else { unreachable!() };
    let scratch = Scratch { directory: directory.path().into(), is_encrypted: false };
    let mut pipeline =
        chain_within(vec![from_spark(), Work::Merge(aggregation, scratch), Work::ToSpark], budget).unwrap();
    let (mut expected, mut was_refused) = (BTreeMap::new(), false);
    for _ in 0..300 {
        // One group is larger than any batch.
        let keys = Vec::from_iter((0..random.usize(1..900)).map(|_| random.i64(-groups / 4..groups).max(0)));
        let values = Vec::from_iter(keys.iter().map(|_| random.i64(..) >> 32));
        offer(&mut pipeline, &keys, &values);
        was_refused = advance(&mut pipeline) == "refused";
        if was_refused {
            break;
        }
        keys.into_iter().zip(values).for_each(|(key, value)| *expected.entry(key).or_insert(0) += value);
    }
    pipeline.input().unwrap().end();
    let (mut found, mut finished) = (BTreeMap::new(), BTreeSet::new());
    loop {
        match pipeline.advance(&mut NoFiles).unwrap() {
            Step::Output(batch) => {
                let [keys, sums] =
                    [0, 1].map(|place| batch.rows.column(place).as_primitive::<Int64Type>().values());
                for (&key, sum) in keys.iter().zip(sums) {
                    assert!(!finished.contains(&key), "seed {seed}");
                    finished.extend(Some(key).filter(|_| !was_refused));
                    *found.entry(key).or_insert(0) += sum;
                }
            }
            Step::Refused(_) => was_refused = true,
            _ => break,
        }
    }
    assert!(found == expected, "seed {seed}");
    (
        was_refused && !finished.is_empty(),
        was_refused,
        pipeline.metrics().any(|(name, bytes)| name == "bytes_spilled" && bytes > 0),
    )
}

#[test]
fn a_merge_gives_each_group_once_whether_it_hashes_or_spills() {
    assert_eq!(merge(1, 100, Budget::new(4 << 20, 1)), (false, false, false));
    assert_eq!(merge(2, 90_000, Budget::new(4 << 20, 1)), (false, false, true));
}

#[test]
fn a_merge_that_is_refused_gives_back_all_that_it_took() {
    let outcomes = Vec::from_iter((0..20).map(|seed| {
        let refusals = Some(Refusals { one_in: 2 + (seed * seed * seed) as u32, seed });
        merge(seed, 90_000, Budget { refusals, ..Budget::new(4 << 20, 1) })
    }));
    assert!(outcomes.contains(&(false, true, true)), "{outcomes:?}");
}

#[test]
fn a_merge_may_be_refused_after_it_has_given_groups() {
    let outcomes = Vec::from_iter((0..8).map(|seed| {
        merge(
            seed,
            90_000,
            Budget { refusals: Some(Refusals { one_in: 400, seed }), ..Budget::new(1 << 20, 1) },
        )
    }));
    assert!(outcomes.contains(&(true, true, true)), "{outcomes:?}");
}
