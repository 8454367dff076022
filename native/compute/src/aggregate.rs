//! Spark's partial aggregation. Any group may be given more than once, since a final aggregate follows.

use std::mem::take;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, BooleanArray, Int64Array};
use arrow::buffer::NullBuffer;
use arrow::datatypes::{Field, Schema, SchemaRef};
use datafusion_common::Result;
use datafusion_expr_common::groups_accumulator::EmitTo;
use datafusion_physical_plan::aggregates::group_values::{GroupValues, new_group_values};
use datafusion_physical_plan::aggregates::order::GroupOrdering;

use crate::accumulator::{Accumulator, Groups, Overflowed, accumulator};
use crate::compile::{Compiled, carrier};
use crate::expr::{Aggregation, Buffer};

/// A batch's keys and inputs.
pub struct Evaluated {
    keys: Vec<ArrayRef>,
    inputs: Vec<ArrayRef>,
    rows: usize,
}

pub struct Aggregator {
    keys: Vec<Compiled>,
    key_schema: SchemaRef,
    inputs: Vec<Compiled>,
    buffers: Vec<Running>,
    memory_bytes: usize,
    grouping: Grouping,
    group_of_row: Vec<usize>,
    rows_of_group: Vec<i64>,
    /// For each input and group. Short or empty where the rest are zero.
    nulls: Vec<Vec<i64>>,
}

/// A buffer, its input, and its state unless it only counts.
type Running = (Buffer, usize, Option<Box<dyn Accumulator>>);

enum Grouping {
    None,
    Hashed(Box<dyn GroupValues>),
    /// Hashing has proved useless, so each row is given as a group. Holds the last batch's keys.
    EachRow(Vec<ArrayRef>),
}

impl Aggregator {
    pub fn new(aggregation: &Aggregation) -> Result<Self> {
        let Aggregation { keys, inputs, buffers, memory_bytes } = aggregation;
        let key_schema = Arc::new(Schema::new(Vec::from_iter(
            keys.iter().map(|key| Field::new("key", carrier(&key.ty), true)),
        )));
        let buffers = buffers.iter().map(|&(buffer, input)| match buffer {
            Buffer::Count | Buffer::IsEmpty => Ok((buffer, input, None)),
            _ => Ok((buffer, input, Some(accumulator(buffer, &carrier(&inputs[input].ty))?))),
        });
        Ok(Self {
            keys: keys.iter().map(Compiled::new).collect::<Result<_>>()?,
            inputs: inputs.iter().map(Compiled::new).collect::<Result<_>>()?,
            buffers: buffers.collect::<Result<_>>()?,
            memory_bytes: *memory_bytes,
            grouping: if keys.is_empty() { Grouping::None } else { hashed(&key_schema)? },
            key_schema,
            group_of_row: Vec::new(),
            rows_of_group: Vec::new(),
            nulls: vec![Vec::new(); inputs.len()],
        })
    }

    pub fn needs(&self, column: usize) -> bool {
        self.keys.iter().chain(&self.inputs).flat_map(Compiled::columns).any(|own| own == column)
    }

    /// Changes nothing, so a batch that fails here can still go to Spark.
    pub fn evaluate<'a>(
        &self,
        column: impl Fn(usize) -> &'a ArrayRef + Copy,
        rows: usize,
    ) -> Result<Evaluated> {
        let all = |exprs: &[Compiled]| {
            exprs.iter().map(|expr| expr.evaluate(column, rows, None)).collect::<Result<_>>()
        };
        Ok(Evaluated { keys: all(&self.keys)?, inputs: all(&self.inputs)?, rows })
    }

    pub fn update(&mut self, Evaluated { keys, inputs, rows }: Evaluated) -> Result<Result<(), Overflowed>> {
        let groups = match &mut self.grouping {
            Grouping::None => Groups { of_rows: None, count: 1 },
            Grouping::Hashed(table) => {
                table.intern(&keys, &mut self.group_of_row)?;
                Groups { of_rows: Some(&self.group_of_row), count: table.len() }
            }
            Grouping::EachRow(held) => {
                (*held, self.group_of_row) = (keys, (0..rows).collect());
                Groups { of_rows: Some(&self.group_of_row), count: rows }
            }
        };
        self.rows_of_group.resize(groups.count, 0);
        match groups.of_rows {
            Some(of_rows) => of_rows.iter().for_each(|&group| self.rows_of_group[group] += 1),
            None => self.rows_of_group[0] += rows as i64,
        }
        for (counts, values) in self.nulls.iter_mut().zip(&inputs) {
            if let Some(nulls) = values.nulls().filter(|nulls| nulls.null_count() > 0) {
                counts.resize(groups.count, 0);
                (!nulls.inner())
                    .set_indices()
                    .for_each(|row| counts[groups.of_rows.map_or(0, |of| of[row])] += 1);
            }
        }
        let mut running =
            self.buffers.iter_mut().filter_map(|(_, input, state)| Some((&inputs[*input], state.as_mut()?)));
        Ok(running.try_for_each(|(values, state)| state.update(values, groups)))
    }

    /// Whether `emit` must come before the next `update`. `is_cramped` says that the process nears its cap.
    pub fn is_full(&self, is_cramped: bool) -> bool {
        let table = match &self.grouping {
            Grouping::None => return false,
            Grouping::EachRow(_) => return true,
            Grouping::Hashed(table) => table.size(),
        };
        let counts: usize = self.nulls.iter().chain([&self.rows_of_group]).map(Vec::capacity).sum();
        let states: usize =
            self.buffers.iter().filter_map(|(.., state)| state.as_ref()).map(|state| state.bytes()).sum();
        // Growing and emitting each hold a second copy for a moment.
        2 * (table + counts * size_of::<i64>() + states) > self.memory_bytes / if is_cramped { 8 } else { 1 }
    }

    /// The groups so far, and their number. `None` if there are none.
    pub fn emit(&mut self) -> Result<Option<(Vec<ArrayRef>, usize)>> {
        let rows = take(&mut self.rows_of_group);
        if rows.is_empty() {
            return Ok(None);
        }
        let mut columns = match &mut self.grouping {
            Grouping::None => Vec::new(),
            Grouping::EachRow(held) => take(held),
            Grouping::Hashed(table) => {
                let keys = table.emit(EmitTo::All)?;
                let is_useless = rows.len() as i64 * 20 > rows.iter().sum::<i64>() * 19;
                self.grouping =
                    if is_useless { Grouping::EachRow(Vec::new()) } else { hashed(&self.key_schema)? };
                keys
            }
        };
        for (buffer, input, state) in &mut self.buffers {
            let nulls = &self.nulls[*input];
            let counts = rows.iter().enumerate().map(|(group, rows)| rows - nulls.get(group).unwrap_or(&0));
            columns.push(match state {
                Some(state) => state.emit(&counts.map(|count| count > 0).collect::<NullBuffer>()),
                None if *buffer == Buffer::Count => Arc::new(Int64Array::from_iter_values(counts)),
                None => Arc::new(BooleanArray::new(counts.map(|count| count == 0).collect(), None)),
            });
        }
        self.nulls.fill(Vec::new());
        Ok(Some((columns, rows.len())))
    }
}

fn hashed(keys: &SchemaRef) -> Result<Grouping> {
    new_group_values(Arc::clone(keys), &GroupOrdering::None).map(Grouping::Hashed)
}
