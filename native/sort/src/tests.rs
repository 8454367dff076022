use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, BinaryViewArray, Int64Array};
use arrow::datatypes::Int64Type;
use fastrand::Rng;
use icekeel_error::ErrorKind;
use icekeel_memory::{Budget, Pool, Refusals};
use icekeel_model::Type;
use icekeel_shuffle::{Direction, KeyOrder, Load};
use icekeel_storage::{Interrupt, Scratch};

use crate::Sorter;

/// Sorts random strings, some of them equal and many alike at first. Returns how much it spilled over what it took.
fn sort(seed: u64, budget: Budget, batches: i64) -> f64 {
    let (mut random, directory) = (Rng::with_seed(seed), tempfile::tempdir().unwrap());
    let pool: &'static Pool = Box::leak(Box::default());
    let slot = pool.slot(0, budget);
    let direction = Direction { is_descending: seed % 2 == 1, has_nulls_first: seed.is_multiple_of(2) };
    let order = KeyOrder::new([(&Type::String, direction)].into_iter()).unwrap();
    let scratch = Scratch { directory: directory.path().into(), is_encrypted: seed.is_multiple_of(3) };
    let types = vec![Type::String.to_arrow(), Type::Long.to_arrow()];
    let mut sorter = Sorter::new(types, order, scratch, Interrupt::NEVER, &slot.memory);
    let (mut expected, mut bytes) = (Vec::new(), 0);
    for batch in 0..batches {
        let text = |random: &mut Rng| {
            format!("{}{}", "same start ".repeat(random.usize(1..4)), random.u32(..5000)).into_bytes()
        };
        let texts = Vec::from_iter(
            (0..random.usize(1..300)).map(|_| (seed < 4 || random.u8(..) > 0).then(|| text(&mut random))),
        );
        let ids = Vec::from_iter((batch * 1000..).take(texts.len()));
        let columns: [ArrayRef; 2] =
            [Arc::new(BinaryViewArray::from_iter(texts.clone())), Arc::new(Int64Array::from(ids.clone()))];
        let load = Load::of(&columns, ids.len());
        match sorter.admit(load, ids.len(), load, 0) {
            Ok(()) => {
                sorter.push(&columns, &columns[..1], |_| Ok(())).unwrap();
                expected.extend(texts.into_iter().zip(ids));
                bytes += load.bytes;
            }
            Err(refusal) => {
                assert!(budget.refusals.is_some() && refusal.kind() == ErrorKind::Memory, "{refusal}")
            }
        }
    }
    expected.sort_by(
        |left, right| if direction.is_descending { right.0.cmp(&left.0) } else { left.0.cmp(&right.0) },
    );
    let mut found = Vec::new();
    while let Some((columns, rows)) = sorter.next_batch().unwrap() {
        assert!(rows > 0 && rows == columns[0].len());
        let texts = columns[0].as_binary_view().iter().map(|text| text.map(<[u8]>::to_vec));
        found.extend(texts.zip(columns[1].as_primitive::<Int64Type>().values().iter().copied()));
    }
    assert!(found == expected, "seed {seed}");
    assert_eq!((pool.reserved_bytes(), directory.path().read_dir().unwrap().count()), (0, 0));
    sorter.spilled_bytes as f64 / bytes.max(1) as f64
}

#[test]
fn rows_that_fit_are_sorted_in_memory() {
    for (seed, batches) in [(0, 0), (1, 1), (2, 50), (5, 50)] {
        assert_eq!(sort(seed, Budget::new(1 << 30, 1), batches), 0.0);
    }
}

#[test]
fn many_times_the_share_is_written_out_a_few_times() {
    for seed in 0..8 {
        let written = sort(seed, Budget::new(1 << 20, 1), 1000);
        assert!((1.0..5.0).contains(&written), "seed {seed} wrote its rows {written} times");
    }
}

#[test]
fn whatever_is_refused_every_admitted_row_comes_back() {
    for seed in 0..20 {
        let refusals = Some(Refusals { one_in: [2, 3, 20][seed as usize % 3], seed });
        assert!(sort(seed, Budget { refusals, ..Budget::new(4 << 20, 1) }, 200) > 0.0);
    }
}
