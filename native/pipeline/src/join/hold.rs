//! The stage that keeps a join's build side for as long as its pipeline is open.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};

use arrow::array::{Array, ArrayRef, AsArray, BooleanArray, new_empty_array};
use arrow::buffer::BooleanBuffer;
use arrow::compute::concat;
use icekeel_error::{Error, ErrorKind, Result};
use icekeel_memory::{Reservation, TaskMemory};
use icekeel_model::Weight;
use icekeel_scan::Handling;
use icekeel_shuffle::{Block, Load, Shape};

use super::Side;
use super::table::{INDEX_ROW_BYTES, Table};
use crate::batch::Batch;
use crate::stage::{Intake, Stage};

/// Rows and the elements of lists are numbered in 32 bits.
const MOST_BYTES: usize = 2 << 30;
/// A task may run several joins beside a scan, an aggregate and a shuffle.
const TABLES_IN_SHARE: usize = 3;
/// Dividing the rows would take more than one such part of the share.
const SMALL_TABLES_IN_SHARE: usize = 16;
const GIVEN_ROWS: usize = 4096;

/// Where a join finds the rows that another pipeline holds.
static HELD: Mutex<BTreeMap<i64, Weak<Mutex<Rows>>>> = Mutex::new(BTreeMap::new());

pub struct Holding {
    /// Unique in the process.
    pub table: i64,
    pub side: Side,
    /// If so, rows that outgrow their part of the share are refused although there may be room.
    pub can_be_divided: bool,
}

/// If its input ends, it gives its rows back, each with a flag that says whether a join has matched it.
pub struct Hold {
    rows: Arc<Mutex<Rows>>,
    can_be_divided: bool,
    /// Of the finished table's rows.
    given: usize,
}

struct Rows {
    side: Side,
    shape: Shape,
    /// The batches of each column, until the first join finishes the table.
    pieces: Vec<Vec<ArrayRef>>,
    column_bytes: Vec<usize>,
    count: usize,
    load: Load,
    reservation: Reservation,
    table: Option<Arc<Table>>,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The first call indexes the rows, within what they have reserved.
pub(super) fn held_table(number: i64) -> Result<Arc<Table>> {
    let rows = lock(&HELD).get(&number).and_then(Weak::upgrade);
    let rows = rows.ok_or_else(|| Error::internal("nothing holds a join's build side"))?;
    lock(&rows).finish()
}

impl Rows {
    fn finish(&mut self) -> Result<Arc<Table>> {
        if let Some(table) = &self.table {
            return Ok(Arc::clone(table));
        }
        let joined =
            std::mem::take(&mut self.pieces).into_iter().zip(&self.shape.types).map(|(pieces, ty)| {
                if pieces.is_empty() {
                    return Ok(new_empty_array(ty));
                }
                let column =
                    concat(&Vec::from_iter(pieces.iter().map(AsRef::as_ref))).map_err(Error::internal)?;
                // Each batch that is made of a column lists all of its buffers.
                Ok(column
                    .as_binary_view_opt()
                    .map(|texts| Arc::new(texts.gc()) as ArrayRef)
                    .unwrap_or(column))
            });
        let columns = joined.collect::<Result<_>>()?;
        self.reservation.shrink_to(self.load.bytes + self.count * INDEX_ROW_BYTES);
        let reservation = self.reservation.split_off(usize::MAX);
        let table = Table::new(&self.side, columns, self.load.longest_row, reservation)?;
        Ok(Arc::clone(self.table.insert(Arc::new(table))))
    }

    fn take_last_batch(&mut self) -> Option<Vec<ArrayRef>> {
        let columns: Vec<_> = self.pieces.iter_mut().map(Vec::pop).collect::<Option<_>>()?;
        self.reservation.shrink_to(self.load.bytes);
        self.load.bytes -= Load::of(&columns, columns[0].len()).bytes;
        Some(columns)
    }
}

impl Hold {
    pub fn new(Holding { table, side, can_be_divided }: Holding, memory: &TaskMemory) -> Self {
        let rows = Arc::new(Mutex::new(Rows {
            shape: side.shape(memory),
            pieces: vec![Vec::new(); side.columns.len()],
            column_bytes: vec![0; side.columns.len()],
            side,
            count: 0,
            load: Load::default(),
            reservation: memory.nothing(),
            table: None,
        }));
        let mut held = lock(&HELD);
        held.retain(|_, rows| rows.strong_count() > 0);
        held.insert(table, Arc::downgrade(&rows));
        Self { rows, can_be_divided, given: 0 }
    }

    fn reserve(&self, reservation: &mut Reservation, bytes: usize) -> Result<()> {
        let share = reservation.memory().share();
        if bytes <= MOST_BYTES && (!self.can_be_divided || bytes <= share / SMALL_TABLES_IN_SHARE) {
            return reservation.resize(bytes);
        }
        if bytes <= MOST_BYTES.min(share / TABLES_IN_SHARE) && reservation.resize_if_spare(bytes) {
            return Ok(());
        }
        Err(Error::new(ErrorKind::Memory, format!("a join's build side has no room for {} MiB", bytes >> 20)))
    }
}

impl Stage for Hold {
    fn handling(&self) -> Handling {
        Handling::ONE_COPY
    }

    fn take(&mut self, batch: &Batch) -> Result<Intake> {
        let (rows, columns, count) = (&mut *lock(&self.rows), batch.rows.columns(), batch.rows.len());
        let mut load = Load::of(columns, count);
        load.add(rows.load);
        let weights = columns.iter().map(|column| Weight::of_column(column, 0..count).bytes);
        let column_bytes = Vec::from_iter(weights.zip(&rows.column_bytes).map(|(more, held)| more + held));
        // The columns are joined one at a time, and then indexed.
        let joining = 2 * column_bytes.iter().max().unwrap_or(&0);
        let finishing = joining.max((rows.count + count) * INDEX_ROW_BYTES);
        let arrays = (rows.pieces[0].len() + 1) * rows.shape.batch_bytes();
        if let Err(refusal) = self.reserve(&mut rows.reservation, load.bytes + arrays + finishing) {
            return Ok(Intake::Refused(refusal));
        }
        let copy = Block::copy_of(columns, &rows.shape, (0..count as u32).collect())?;
        rows.pieces.iter_mut().zip(copy.columns).for_each(|(pieces, column)| pieces.push(column));
        (rows.load, rows.column_bytes, rows.count) = (load, column_bytes, rows.count + count);
        Ok(Intake::Taken)
    }

    fn next_output(&mut self, has_input_ended: bool) -> Result<Option<Batch>> {
        if !has_input_ended {
            return Ok(None);
        }
        let mut rows = lock(&self.rows);
        let (mut columns, flags) = match &rows.table {
            Some(table) => {
                let (first, count) = (self.given, GIVEN_ROWS.min(table.rows() - self.given));
                self.given += count;
                let columns = table.columns.iter().map(|column| column.slice(first, count)).collect();
                (columns, BooleanBuffer::collect_bool(count, |row| table.is_matched(first + row)))
            }
            None => {
                let columns = rows.take_last_batch().unwrap_or_default();
                let flags = BooleanBuffer::new_unset(columns.first().map_or(0, |column| column.len()));
                (columns, flags)
            }
        };
        let count = flags.len();
        columns.push(Arc::new(BooleanArray::new(flags, None)));
        (count > 0).then(|| Batch::new(columns, count, None)).transpose()
    }
}
