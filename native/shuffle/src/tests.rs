use std::sync::Arc;

use arrow::array::{
    Array, ArrayRef, AsArray, BinaryViewArray, BooleanArray, Decimal128Array, Float64Array, Int32Array,
    Int64Array, ListArray, NullArray, StructArray,
};
use arrow::datatypes::{Field, Int32Type, Int64Type};
use fastrand::Rng;
use icekeel_error::ErrorKind;
use icekeel_memory::{Budget, Pool, TaskMemory};
use icekeel_model::Type;

use crate::hash::hash_partitions;
use crate::{
    Block, Direction, FrameHeader, Framer, KeyOrder, Partitioning, Shape, Span, read_frames, write_frame,
};

fn some<T>(random: &mut Rng, rows: usize, mut value: impl FnMut(&mut Rng) -> T) -> Vec<Option<T>> {
    let null_odds = [1, 3, u32::MAX][random.usize(..3)];
    (0..rows).map(|_| (random.u32(..null_odds) > 0).then(|| value(random))).collect()
}

fn columns(random: &mut Rng, rows: usize) -> Vec<ArrayRef> {
    let shift = random.u32(..64);
    let texts: ArrayRef = Arc::new(BinaryViewArray::from_iter(some(random, rows, |random| {
        vec![random.u8(..); random.usize(..30)]
    })));
    let lists = some(random, rows, |random| {
        let length = random.usize(..4);
        some(random, length, |random| random.i32(..))
    });
    vec![
        Arc::new(Int64Array::from(some(random, rows, |random| random.i64(..) >> shift))),
        Arc::new(BooleanArray::from(some(random, rows, Rng::bool))),
        Arc::new(Decimal128Array::from(some(random, rows, |random| random.i128(..) >> 8))),
        Arc::new(NullArray::new(rows)),
        Arc::new(ListArray::from_iter_primitive::<Int32Type, _, _>(lists)),
        Arc::new(StructArray::from(vec![(
            Arc::new(Field::new("text", texts.data_type().clone(), true)),
            texts,
        )])),
    ]
}

fn types(columns: &[ArrayRef]) -> Vec<arrow::datatypes::DataType> {
    columns.iter().map(|column| column.data_type().clone()).collect()
}

#[test]
fn frames_of_any_stretches_join_into_the_same_rows() {
    for seed in 0..100 {
        let mut random = Rng::with_seed(seed);
        let rows = random.usize(1..200);
        let (columns, mut frames, mut start) = (columns(&mut random, rows), Vec::new(), 0);
        let copy =
            Block::copy_of(&columns, &Shape::new(types(&columns), 1 << 30), (0..rows as u32).collect());
        let blocks = [Block::new(columns.clone(), rows).unwrap(), copy.unwrap()];
        while start < rows {
            let (end, mut frame) = (random.usize(start + 1..=rows), Vec::new());
            let middle = random.usize(start..=end) as u32;
            let spans =
                [Span { block: 0, rows: start as u32..middle }, Span { block: 1, rows: middle..end as u32 }];
            write_frame(&blocks, &spans, 7, &mut frame);
            assert_eq!(
                FrameHeader::of(&frame).unwrap(),
                FrameHeader { rows: (end - start) as u32, weight: 7 }
            );
            frames.push(frame);
            start = end;
        }
        let read = read_frames(&types(&columns), frames.iter().map(Vec::as_slice)).unwrap();
        assert_eq!(read, (columns.clone(), rows), "seed {seed}");
        let cut = &frames[0][..random.usize(..frames[0].len())];
        assert!(
            read_frames(&types(&columns), [cut]).unwrap_err().to_string().contains("damaged"),
            "seed {seed}"
        );
    }
}

/// The first is the example in the manual of Spark's `hash` function.
#[test]
fn hashes_are_sparks() {
    let hash = |keys: &[ArrayRef]| hash_partitions(keys, 1, i32::MAX as u32, crate::SPARK_SEED).unwrap()[0];
    let positive = |hash: i32| hash.rem_euclid(i32::MAX) as u32;
    let (text, number): (ArrayRef, ArrayRef) =
        (Arc::new(BinaryViewArray::from(vec![&b"Spark"[..]])), Arc::new(Int32Array::from(vec![123])));
    assert_eq!(hash(&[text, number, Arc::new(Int32Array::from(vec![2]))]), positive(-1_321_691_492));
    assert_eq!(hash(&[Arc::new(Int64Array::from(vec![None]))]), 42);
    assert_eq!(
        hash(&[Arc::new(Float64Array::from(vec![-0.0]))]),
        hash(&[Arc::new(Int64Array::from(vec![0]))])
    );
}

fn ranges(bounds: &[i64]) -> Partitioning {
    let direction = Direction { is_descending: false, has_nulls_first: true };
    let order = KeyOrder::new([(&Type::Long, direction)].into_iter()).unwrap();
    Partitioning::Range {
        bounds: order.encode(&[Arc::new(Int64Array::from(bounds.to_vec()))]).unwrap(),
        order,
    }
}

#[test]
fn each_row_reaches_its_range_once_and_in_order_under_any_cap() {
    for cap in [2 << 20, 1 << 30] {
        let pool: &'static Pool = Box::leak(Box::default());
        let slot = pool.slot(0, Budget::new(cap, 1));
        let (bounds, mut random) = (Vec::from_iter((0..300).map(|bound| bound * 3)), Rng::with_seed(1));
        let shape = Shape::new(vec![Type::Long.to_arrow(); 2], slot.memory.share());
        let mut framer = Framer::new(shape.clone(), ranges(&bounds), &slot.memory);
        let (mut expected, mut found) = (vec![Vec::new(); 301], vec![Vec::<i64>::new(); 301]);
        for batch in 0..=100 {
            if batch < 100 {
                let keys = Vec::from_iter((0..1000).map(|_| random.i64(-5..950)));
                let ids = Vec::from_iter(batch * 1000..(batch + 1) * 1000);
                keys.iter()
                    .zip(&ids)
                    .for_each(|(key, &id)| expected[bounds.partition_point(|bound| bound < key)].push(id));
                let columns = [keys, ids].map(|values| Arc::new(Int64Array::from(values)) as ArrayRef);
                framer.admit(&columns, 1000, 0).unwrap();
                framer.push(&columns, &columns[..1], 1000).unwrap();
            }
            while let Some(frames) = framer.next_frames(batch == 100).unwrap() {
                let starts = [0].into_iter().chain(frames.ends.clone());
                for ((start, &end), &partition) in starts.zip(&frames.ends).zip(&frames.partitions) {
                    let (columns, _) = read_frames(&shape.types, [&frames.bytes[start..end]]).unwrap();
                    found[partition as usize].extend(columns[1].as_primitive::<Int64Type>().values());
                }
            }
        }
        assert_eq!(found, expected);
        assert_eq!(pool.reserved_bytes(), 0);
    }
}

#[test]
fn a_batch_with_no_room_is_refused() {
    let pool: &'static Pool = Box::leak(Box::default());
    let (slot, columns) = (pool.slot(0, Budget::new(4096, 1)), columns(&mut Rng::with_seed(1), 1000));
    let admit = |memory: &TaskMemory| {
        Framer::new(
            Shape::new(types(&columns), memory.share()),
            Partitioning::Hash { count: 2, seed: crate::SPARK_SEED },
            memory,
        )
        .admit(&columns, 1000, 0)
    };
    assert_eq!(admit(&slot.memory).unwrap_err().kind(), ErrorKind::Memory);
    assert!(admit(&TaskMemory::unlimited()).is_ok());
}
