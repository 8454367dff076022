//! A table of groups, with the running state of each. DataFusion's `GroupValues` finds the groups.

use std::mem::take;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef};
use arrow::datatypes::{DataType, Field, Schema, SchemaRef};
use datafusion_common::Result;
use datafusion_expr_common::groups_accumulator::EmitTo;
use datafusion_physical_plan::aggregates::group_values::{GroupValues, new_group_values};
use datafusion_physical_plan::aggregates::order::GroupOrdering;
use icekeel_functions::{Accumulator, Groups, Outcome, accumulator};

/// One column of Spark's partial aggregation buffers.
pub struct Buffer {
    /// The name under which it is registered.
    pub accumulator: String,
    /// Indexes into the inputs. There is at least one.
    pub inputs: Vec<usize>,
    /// Of a decimal sum.
    pub precision: u8,
}

pub struct GroupTable {
    key_schema: SchemaRef,
    keys: Keys,
    /// Each with its inputs.
    buffers: Vec<(Vec<usize>, Box<dyn Accumulator>)>,
    group_of_row: Vec<usize>,
    rows_of_group: Vec<i64>,
    /// For each input and group. Short or empty where the rest are zero.
    nulls: Vec<Vec<i64>>,
}

enum Keys {
    None,
    Hashed(Box<dyn GroupValues>),
    /// Hashing has proved useless, so each row is given as a group. Holds the last batch's keys.
    EachRow(Vec<ArrayRef>),
}

impl GroupTable {
    pub fn new(keys: &[DataType], inputs: &[DataType], buffers: &[Buffer]) -> Result<Self> {
        let key_schema =
            Arc::new(Schema::new(Vec::from_iter(keys.iter().map(|ty| Field::new("key", ty.clone(), true)))));
        let start = |buffer: &Buffer| {
            let state = accumulator(&buffer.accumulator, &picked(inputs, &buffer.inputs), buffer.precision)?;
            Ok((buffer.inputs.clone(), state))
        };
        Ok(Self {
            keys: if keys.is_empty() { Keys::None } else { hashed(&key_schema)? },
            key_schema,
            buffers: buffers.iter().map(start).collect::<Result<_>>()?,
            group_of_row: Vec::new(),
            rows_of_group: Vec::new(),
            nulls: vec![Vec::new(); inputs.len()],
        })
    }

    pub fn update(&mut self, keys: &[ArrayRef], inputs: &[ArrayRef], rows: usize) -> Result<Outcome> {
        let groups = match &mut self.keys {
            Keys::None => Groups { of_rows: None, count: 1 },
            Keys::Hashed(table) => {
                table.intern(keys, &mut self.group_of_row)?;
                Groups { of_rows: Some(&self.group_of_row), count: table.len() }
            }
            Keys::EachRow(held) => {
                (*held, self.group_of_row) = (keys.to_vec(), (0..rows).collect());
                Groups { of_rows: Some(&self.group_of_row), count: rows }
            }
        };
        self.rows_of_group.resize(groups.count, 0);
        match groups.of_rows {
            Some(of_rows) => of_rows.iter().for_each(|&group| self.rows_of_group[group] += 1),
            None => self.rows_of_group[0] += rows as i64,
        }
        for (counts, values) in self.nulls.iter_mut().zip(inputs) {
            if let Some(nulls) = values.nulls().filter(|nulls| nulls.null_count() > 0) {
                counts.resize(groups.count, 0);
                (!nulls.inner())
                    .set_indices()
                    .for_each(|row| counts[groups.of_rows.map_or(0, |of| of[row])] += 1);
            }
        }
        for (places, state) in &mut self.buffers {
            if state.update(&picked(inputs, places), groups)? == Outcome::Overflowed {
                return Ok(Outcome::Overflowed);
            }
        }
        Ok(Outcome::Taken)
    }

    /// If not, `emit` must come before the next `update`.
    pub fn is_grouping(&self) -> bool {
        !matches!(self.keys, Keys::EachRow(_))
    }

    /// Nothing for one group, which giving early would not shrink.
    pub fn bytes(&self) -> usize {
        let Keys::Hashed(table) = &self.keys else { return 0 };
        let counts: usize = self.nulls.iter().chain([&self.rows_of_group]).map(Vec::capacity).sum();
        let states: usize = self.buffers.iter().map(|(_, state)| state.bytes()).sum();
        table.size() + counts * size_of::<i64>() + states
    }

    /// The groups so far, and their number. `None` if there are none. Only a table that `is_full` has seen enough
    /// rows to show that grouping is useless.
    pub fn emit(&mut self, is_full: bool) -> Result<Option<(Vec<ArrayRef>, usize)>> {
        let rows = take(&mut self.rows_of_group);
        if rows.is_empty() {
            return Ok(None);
        }
        let mut columns = match &mut self.keys {
            Keys::None => Vec::new(),
            Keys::EachRow(held) => take(held),
            Keys::Hashed(table) => {
                let keys = table.emit(EmitTo::All)?;
                let is_useless = is_full && rows.len() as i64 * 5 > rows.iter().sum::<i64>() * 4;
                self.keys = if is_useless { Keys::EachRow(Vec::new()) } else { hashed(&self.key_schema)? };
                keys
            }
        };
        for (places, state) in &mut self.buffers {
            let nulls = &self.nulls[places[0]];
            let counts = rows.iter().enumerate().map(|(group, rows)| rows - nulls.get(group).unwrap_or(&0));
            columns.push(state.emit(&counts.collect::<Vec<_>>())?);
        }
        self.nulls.fill(Vec::new());
        Ok(Some((columns, rows.len())))
    }
}

fn picked<T: Clone>(all: &[T], places: &[usize]) -> Vec<T> {
    places.iter().map(|&place| all[place].clone()).collect()
}

fn hashed(keys: &SchemaRef) -> Result<Keys> {
    new_groups(keys).map(Keys::Hashed)
}

pub fn new_groups(keys: &SchemaRef) -> Result<Box<dyn GroupValues>> {
    new_group_values(Arc::clone(keys), &GroupOrdering::None)
}
