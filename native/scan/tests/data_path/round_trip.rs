use fastrand::Rng;
use icekeel_format::Codec;
use icekeel_scan::{Limits, Predicate};
use icekeel_write::Layout;

use crate::fixture::{LAYOUT, LIMITS, MemoryFile, random_table};

#[test]
fn what_is_written_is_read_under_any_layout_split_and_limit() {
    for seed in 0..150 {
        let mut random = Rng::with_seed(seed);
        let rows = random.choice([1, 9, 700, 30_000]).unwrap();
        let (fields, columns) = random_table(&mut random, rows);
        let mut pick = |choices: &[usize]| *random.choice(choices).unwrap();
        let layout = Layout {
            codec: [Codec::Uncompressed, Codec::Snappy, Codec::Lz4, Codec::Zstd][pick(&[0, 1, 2, 3])],
            row_group_bytes: pick(&[40_000, 1 << 27]),
            page_bytes: pick(&[100, 1 << 20]),
            page_rows: pick(&[13, 1000, 20_000]),
            dictionary_bytes: pick(&[0, 300, 2 << 20]),
            ..LAYOUT
        };
        let file = MemoryFile::written(&fields, &columns, layout, pick(&[8 << 20, 256 << 20]));
        let limits = Limits {
            batch_rows: pick(&[37, 4096]),
            batch_bytes: pick(&[4000, 32 << 20]) as u64,
            prefetch_bytes: pick(&[0, 64 << 20]) as u64,
            ..LIMITS
        };
        let read = file.scan(&fields, pick(&[100_000, 1 << 30]) as u64, Predicate::Unknown, limits);
        assert!(read.unwrap() == columns, "seed {seed}");
    }
}
