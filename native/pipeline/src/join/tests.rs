use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering::Relaxed};

use arrow::array::{Array, ArrayRef, AsArray, BooleanArray, Int64Array};
use arrow::datatypes::Int64Type;
use fastrand::Rng;
use icekeel_functions::{Expression, Overflow};
use icekeel_model::{Literal, Type};
use icekeel_storage::Scratch;

use super::{Holding, Joining, Matching, Side};
use crate::tests::{NoFiles, answer, chain, fields};
use crate::{Batch, Pipeline, SparkInput, Step, Work};

type Row = Vec<Option<i64>>;

/// Two keys and a value.
const WIDTH: usize = 3;

fn fed(work: Work, cap: usize) -> Pipeline {
    chain(vec![Work::FromSpark(SparkInput::new(fields(WIDTH), Vec::new())), work, Work::ToSpark], cap)
        .unwrap()
}

fn side(keys: usize) -> Side {
    Side { columns: fields(WIDTH), keys: (0..keys).collect() }
}

fn holding(keys: usize, can_be_divided: bool) -> (i64, Work) {
    static TABLES: AtomicI64 = AtomicI64::new(0);
    let table = TABLES.fetch_add(1, Relaxed);
    (table, Work::Hold(Holding { table, side: side(keys), can_be_divided }))
}

fn random_rows(random: &mut Rng, count: usize, keys: i64) -> Vec<Row> {
    let mut value = |bound: i64| (random.u8(..20) > 0).then(|| random.i64(0..bound));
    (0..count).map(|_| vec![value(keys), value(2), value(7)]).collect()
}

fn offer(pipeline: &mut Pipeline, rows: &[Row]) {
    let column =
        |place: usize| Arc::new(Int64Array::from_iter(rows.iter().map(|row| row[place]))) as ArrayRef;
    let batch = Batch::new((0..WIDTH).map(column).collect(), rows.len(), None).unwrap();
    pipeline.input().unwrap().offer(batch).unwrap();
}

/// It leaves out a column of flags.
fn rows_of(batch: &Batch) -> Vec<Row> {
    let columns = Vec::from_iter(
        batch.rows.columns().iter().filter_map(|column| column.as_primitive_opt::<Int64Type>()),
    );
    let row = |row| columns.iter().map(|column| column.is_valid(row).then(|| column.value(row))).collect();
    (0..batch.rows.len()).map(row).collect()
}

/// What Spark makes of the condition below, taking a zero for a match so that its answers show.
fn passes(probe: Option<i64>, build: Option<i64>) -> bool {
    probe.zip(build).is_some_and(|(probe, build)| build == 0 || probe % build == 0)
}

fn divisible() -> Expression {
    let operands = vec![Expression::column(0, Type::Long), Expression::column(1, Type::Long)];
    let rest = Expression::call("remainder", operands, Overflow::Ansi, Type::Long);
    let zero = Expression::literal(Literal::Integer(0), Type::Long);
    Expression::call("equal", vec![rest, zero], Overflow::Lenient, Type::Boolean)
}

/// Runs until the pipeline needs input or has ended. Doubts are answered a few at a time.
fn drain(pipeline: &mut Pipeline) -> Vec<Row> {
    let mut rows = Vec::new();
    loop {
        match pipeline.advance(&mut NoFiles).unwrap() {
            Step::Output(batch) => rows.extend(rows_of(&batch)),
            Step::InDoubt(stage, batch) => {
                let flags =
                    Vec::from_iter(rows_of(&batch).iter().take(100).map(|row| passes(row[0], row[1])));
                answer(pipeline, stage, Arc::new(BooleanArray::from(flags))).unwrap();
            }
            Step::Refused(refusal) => panic!("{refusal}"),
            _ => return rows,
        }
    }
}

fn nested_loops(
    probe: &[Row],
    build: &[Row],
    matching: Matching,
    is_match: impl Fn(&Row, &Row) -> bool,
) -> Vec<Row> {
    let (nulls, mut rows) = (vec![None; WIDTH], Vec::new());
    for row in probe {
        let matches = Vec::from_iter(build.iter().filter(|other| is_match(row, other)));
        match matching {
            Matching::Pairs { keeps_lone_probe_rows: true, .. } if matches.is_empty() => {
                rows.push([&row[..], &nulls].concat())
            }
            Matching::Pairs { .. } => {
                rows.extend(matches.into_iter().map(|other| [&row[..], other].concat()))
            }
            Matching::NullAwareAnti if row[0].is_none() && !build.is_empty() => {}
            _ if matches.is_empty() == (matching == Matching::Semi) => {}
            _ => rows.push(row.clone()),
        }
    }
    if matches!(matching, Matching::Pairs { keeps_lone_build_rows: true, .. }) {
        let lone = build.iter().filter(|other| !probe.iter().any(|row| is_match(row, other)));
        rows.extend(lone.map(|other| [&nulls[..], other].concat()));
    }
    rows
}

#[test]
fn every_kind_of_join_gives_the_rows_of_nested_loops_in_their_order() {
    let pairs = |probe, build| Matching::Pairs { keeps_lone_probe_rows: probe, keeps_lone_build_rows: build };
    let outer = [pairs(false, false), pairs(true, false), pairs(false, true), pairs(true, true)];
    let kinds = [&outer[..], &[Matching::Semi, Matching::Anti, Matching::NullAwareAnti]].concat();
    for seed in 0..210 {
        let (mut random, matching) = (Rng::with_seed(seed), kinds[seed as usize % kinds.len()]);
        let keys = if matching == Matching::NullAwareAnti { 1 } else { random.usize(1..=2) };
        let (has_condition, values) = (random.bool(), random.choice([1, 5, 300]).unwrap());
        let [probe, build] = [(); 2].map(|()| {
            let count = random.choice([0, 3, 120, 250]).unwrap();
            random_rows(&mut random, count, values)
        });
        let (table, hold) = holding(keys, false);
        let mut held = fed(hold, 1 << 20);
        for rows in build.chunks(70) {
            offer(&mut held, rows);
            assert!(drain(&mut held).is_empty());
        }
        let joining = Joining {
            table,
            probe: side(keys),
            matching,
            condition: has_condition.then(divisible),
            tested: vec![2, WIDTH + 2],
            columns: (0..if outer.contains(&matching) { 2 * WIDTH } else { WIDTH }).collect(),
        };
        let (mut join, mut found) =
            (fed(Work::Join(joining), random.choice([1 << 17, 1 << 30]).unwrap()), Vec::new());
        for rows in probe.chunks(100) {
            offer(&mut join, rows);
            found.extend(drain(&mut join));
        }
        join.input().unwrap().end();
        found.extend(drain(&mut join));
        let is_match = |left: &Row, right: &Row| {
            (0..keys).all(|key| left[key].is_some() && left[key] == right[key])
                && (!has_condition || passes(left[2], right[2]))
        };
        assert!(found == nested_loops(&probe, &build, matching, is_match), "seed {seed}");
    }
}

#[test]
fn a_build_side_that_outgrows_its_room_is_given_back_and_divided_by_its_keys() {
    let rows = random_rows(&mut Rng::with_seed(1), 20_000, 5000);
    let (mut held, mut taken) = (fed(holding(1, true).1, 1 << 20), Vec::new());
    let is_refused = rows.chunks(500).any(|rows| {
        offer(&mut held, rows);
        let is_refused = matches!(held.advance(&mut NoFiles).unwrap(), Step::Refused(_));
        taken.extend(rows.iter().filter(|_| !is_refused).cloned());
        is_refused
    });
    held.input().unwrap().end();
    let mut given = drain(&mut held);
    given.sort();
    taken.sort();
    assert!(is_refused && !taken.is_empty() && given == taken);

    let directory = tempfile::tempdir().unwrap();
    let scratch = Scratch { directory: directory.path().into(), is_encrypted: false };
    let mut divide = fed(Work::Divide { side: side(1), level: 1, scratch }, 1 << 20);
    for rows in rows.chunks(500) {
        offer(&mut divide, rows);
        assert!(drain(&mut divide).is_empty());
    }
    divide.input().unwrap().end();
    let mut found = Vec::new();
    while let Step::Output(batch) = divide.advance(&mut NoFiles).unwrap() {
        let part = batch.origin.as_ref().unwrap().split;
        found.extend(rows_of(&batch).into_iter().map(|row| (row, part)));
    }
    assert!(found.is_sorted_by_key(|(_, part)| *part) && found[0].1 < found[found.len() - 1].1);
    found.sort();
    assert!(found.windows(2).all(|two| two[0].0[0] != two[1].0[0] || two[0].1 == two[1].1));
    let mut rows = rows;
    rows.sort();
    assert!(found.into_iter().map(|(row, _)| row).eq(rows));
}
