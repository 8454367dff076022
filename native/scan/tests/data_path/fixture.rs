use std::collections::HashMap;
use std::ops::Range;
use std::sync::{Arc, Mutex};

use arrow_array::{
    ArrayRef, BinaryViewArray, BooleanArray, Decimal128Array, Float64Array, Int32Array, Int64Array,
    StructArray,
};
use bytes::Bytes;
use fastrand::Rng;
use futures::FutureExt;
use futures::future::BoxFuture;
use futures::stream::BoxStream;
use icekeel_error::{Error, ErrorKind, Result};
use icekeel_memory::{Budget, Pool, Slot, TaskMemory};
use icekeel_model::{Field, Type, arrow_fields};
use icekeel_parquet_format::Codec;
use icekeel_parquet_write::Layout;
use icekeel_scan::{Handling, Limits, Predicate, Scan, ScanTask, Split, StoredFile};
use icekeel_storage::{Direct, FileAttributes, Interrupt, Location, ReadFile, Scratch, Storage, Store};
use icekeel_write::{DataFile, Grouping, Host, PartitionSource, WriteTask, Writer};

pub const LAYOUT: Layout = Layout {
    codec: Codec::Uncompressed,
    compression_level: None,
    target_file_bytes: u64::MAX,
    row_group_bytes: 128 << 20,
    page_bytes: 1 << 20,
    page_rows: 20_000,
    dictionary_bytes: 2 << 20,
    uses_dictionary: true,
    counts_uncompressed: false,
    check_rows: (100, 10_000),
};

pub const LIMITS: Limits = Limits {
    batch_rows: 4096,
    batch_bytes: 32 << 20,
    prefetch_bytes: 64 << 20,
    files_ahead: 8,
    delete_cache_bytes: 0,
    handling: Handling::ONE_COPY,
};

/// Of an executor of its own.
pub fn slot(budget: Budget) -> Arc<Slot> {
    Box::leak(Box::<Pool>::default()).slot(0, budget)
}

/// One file in memory, which records what is read of it.
#[derive(Clone)]
pub struct MemoryFile {
    pub bytes: Bytes,
    pub reads: Arc<Mutex<Vec<Range<u64>>>>,
    /// Whether the writer left any of it on local disk.
    pub was_spilled: bool,
}

impl Storage for MemoryFile {
    fn open<'a>(&'a self, _: &'a str) -> BoxFuture<'a, Result<Arc<dyn ReadFile>>> {
        async { Ok(Arc::new(self.clone()) as Arc<dyn ReadFile>) }.boxed()
    }

    fn put<'a>(
        &'a self,
        _: &'a str,
        _: FileAttributes,
        _: BoxStream<'static, Result<Bytes>>,
    ) -> BoxFuture<'a, Result<()>> {
        async { Err(Error::unsupported("read only")) }.boxed()
    }
}

impl ReadFile for MemoryFile {
    fn size(&self) -> u64 {
        self.bytes.len() as u64
    }

    fn read(&self, range: Range<u64>) -> BoxFuture<'_, Result<Bytes>> {
        self.reads.lock().unwrap().push(range.clone());
        async move { Ok(self.bytes.slice(range.start as usize..range.end as usize)) }.boxed()
    }
}

impl MemoryFile {
    pub fn new(bytes: Vec<u8>) -> Self {
        Self { bytes: bytes.into(), reads: Arc::default(), was_spilled: false }
    }

    pub fn written(fields: &[Field], columns: &[ArrayRef], layout: Layout, cap: usize) -> Self {
        let partitions = vec![0; columns[0].len()];
        let (mut files, rows) = write_partitioned(fields, columns, layout, Budget::new(cap, 1), &partitions);
        assert_eq!((files.len(), rows), (1, partitions.len()));
        files.remove(0).1
    }

    pub fn task(&self, fields: &[Field], split_bytes: u64, predicate: Predicate, limits: Limits) -> ScanTask {
        let direct = Direct { store: Store::new(0, Ok(Arc::new(self.clone())), false), path: "/file".into() };
        let location = Location { direct: Some(direct), bridge: None, uri: "memory:/file".into() };
        let splits = (0..self.size()).step_by(split_bytes as usize).map(|start| Split {
            file: StoredFile { location: location.clone(), size: self.size(), record_count: 0 },
            range: start..start + split_bytes,
            constants: HashMap::new(),
            deletes: Vec::new(),
            predicate: 0,
        });
        ScanTask {
            scan_id: String::new(),
            limits,
            columns: fields.to_vec(),
            name_mapping: None,
            checks_sizes: true,
            predicates: vec![predicate],
            delete_files: Vec::new(),
            splits: splits.collect(),
            skips_pages: true,
            top: None,
            filter: None,
        }
    }

    /// Returns each column whole.
    pub fn scan(
        &self,
        fields: &[Field],
        split_bytes: u64,
        predicate: Predicate,
        limits: Limits,
    ) -> Result<Vec<ArrayRef>> {
        let task = self.task(fields, split_bytes, predicate, limits);
        let mut scan = Scan::new(task, Interrupt::NEVER, TaskMemory::unlimited());
        let mut batches = vec![StructArray::new_null(arrow_fields(fields), 0)];
        while let Some(batch) = scan.next_batch()? {
            batches.push(batch.rows);
        }
        let whole = |column| {
            arrow_select::concat::concat(
                &batches.iter().map(|batch| &**batch.column(column)).collect::<Vec<_>>(),
            )
        };
        Ok((0..fields.len()).map(|column| whole(column).unwrap()).collect())
    }
}

struct Collector<'a> {
    partitions: &'a [u32],
    files: Vec<(u32, MemoryFile)>,
}

impl Host for Collector<'_> {
    fn partition_of(&mut self, row: usize) -> Result<u32> {
        Ok(self.partitions[row])
    }

    fn accept(&mut self, file: DataFile) -> Result<()> {
        let mut bytes = Vec::new();
        while (bytes.len() as u64) < file.content.size() {
            bytes.extend(file.content.read(bytes.len() as u64)?);
        }
        let was_spilled = file.content.memory() < bytes.len();
        self.files.push((file.partition, MemoryFile { was_spilled, ..MemoryFile::new(bytes) }));
        Ok(())
    }
}

/// Returns each file with its partition, and how many rows were taken before one was refused. Where `partitions` differ, the first column must hold them.
pub fn write_partitioned(
    fields: &[Field],
    columns: &[ArrayRef],
    layout: Layout,
    budget: Budget,
    partitions: &[u32],
) -> (Vec<(u32, MemoryFile)>, usize) {
    let spill = tempfile::tempdir().unwrap();
    let source = PartitionSource { field_id: fields[0].id, grouping: Grouping::Value };
    let task = WriteTask {
        original: None,
        columns: fields.to_vec(),
        options: HashMap::new(),
        schema_json: "{}".into(),
        layout,
        partition_sources: Vec::from_iter(
            partitions.iter().any(|&partition| partition > 0).then_some(source),
        ),
        is_clustered: false,
        scratch: Scratch::plain(spill.path().into()),
    };
    let (slot, mut taken) = (slot(budget), 0);
    let mut writer = Writer::new(task, Interrupt::NEVER, &slot.memory).unwrap();
    let mut host = Collector { partitions, files: Vec::new() };
    for batch in partitions.chunks(1024) {
        host.partitions = batch;
        let columns: Vec<_> = columns.iter().map(|column| column.slice(taken, batch.len())).collect();
        match writer.write(&columns, &mut host) {
            Err(refusal) if refusal.kind() == ErrorKind::Memory => break,
            written => written.unwrap(),
        }
        taken += batch.len();
    }
    writer.finish(&mut host).unwrap();
    assert_eq!(spill.path().read_dir().unwrap().count(), 0);
    drop(writer);
    assert_eq!(slot.memory.reserved(), 0);
    (host.files, taken)
}

/// A column of each physical type, with runs, nulls, and few or many distinct values.
pub fn random_table(random: &mut Rng, rows: usize) -> (Vec<Field>, Vec<ArrayRef>) {
    let mut numbers = || {
        let (bits, null_share, change_share) = (random.u32(1..64), random.u8(0..3) * 50, random.u8(1..=100));
        let mut value = None;
        let next = |_| {
            if random.u8(0..100) < change_share {
                value = (random.u8(0..110) >= null_share).then(|| random.i64(..) >> (64 - bits));
            }
            value
        };
        (0..rows).map(next).collect::<Vec<_>>().into_iter()
    };
    let decimals = Decimal128Array::from_iter(numbers().map(|n| n.map(|n| i128::from(n) * 999)));
    let columns: Vec<(Type, ArrayRef)> = vec![
        (Type::Boolean, Arc::new(BooleanArray::from_iter(numbers().map(|n| n.map(|n| n % 2 == 0))))),
        (Type::Int, Arc::new(Int32Array::from_iter(numbers().map(|n| n.map(|n| n as i32))))),
        (Type::Long, Arc::new(Int64Array::from_iter(numbers()))),
        (
            Type::Double,
            Arc::new(Float64Array::from_iter(numbers().map(|n| n.map(|n| f64::from_bits(n as u64))))),
        ),
        (
            Type::Decimal { precision: 23, scale: 1 },
            Arc::new(decimals.with_precision_and_scale(23, 1).unwrap()),
        ),
        (
            Type::String,
            Arc::new(BinaryViewArray::from_iter(
                numbers().map(|n| n.map(|n| "\0".repeat(n as usize % 4) + &n.to_string())),
            )),
        ),
    ];
    columns
        .into_iter()
        .zip(1..)
        .map(|((ty, column), id)| (Field::optional(id, &format!("c{id}"), ty), column))
        .unzip()
}
