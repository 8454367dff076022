//! Prints batches as they come.

use std::borrow::Cow;
use std::io::Write;
use std::sync::Arc;

use datafusion::arrow::array::{Array, ArrayRef, RecordBatch, StringArray};
use datafusion::arrow::datatypes::{DataType, SchemaRef};
use datafusion::arrow::util::display::{ArrayFormatter, FormatOptions};
use datafusion::arrow::{csv, json};
use unicode_width::UnicodeWidthStr;

use crate::Outcome;
use crate::arguments::Format;

/// A table's columns are as wide as this many first rows need. A later, wider value pushes its line out.
const SAMPLE_ROWS: usize = 1000;

/// Keeps stored text from breaking a line or steering the terminal.
pub fn printable(text: &str) -> Cow<'_, str> {
    if !text.contains(char::is_control) {
        return text.into();
    }
    text.chars().map(|c| if c.is_control() { c.escape_default().to_string() } else { c.into() }).collect()
}

pub struct Printer<W> {
    out: W,
    format: Format,
    schema: SchemaRef,
    has_header: bool,
    /// Of a table, once they are settled.
    widths: Vec<usize>,
    waiting: Vec<Vec<String>>,
}

impl<W: Write> Printer<W> {
    pub fn new(out: W, format: Format, schema: SchemaRef) -> Self {
        Self { out, format, schema, has_header: false, widths: Vec::new(), waiting: Vec::new() }
    }

    pub fn print(&mut self, batch: &RecordBatch) -> Outcome {
        // Arrow's writers would turn a closed pipe into an error of their own.
        let mut text = Vec::new();
        match self.format {
            Format::Table => {
                self.waiting.extend(cells(batch)?);
                return if self.has_header || self.waiting.len() >= SAMPLE_ROWS {
                    self.print_waiting()
                } else {
                    Ok(())
                };
            }
            Format::Csv => {
                let header = !std::mem::replace(&mut self.has_header, true);
                csv::WriterBuilder::new().with_header(header).build(&mut text).write(&flattened(batch)?)?
            }
            Format::Json => {
                let builder = json::WriterBuilder::new()
                    .with_explicit_nulls(true)
                    .with_encoder_factory(Arc::new(crate::json::Faithful));
                builder.build::<_, json::writer::LineDelimited>(&mut text).write(batch)?
            }
        }
        Ok(self.out.write_all(&text).and_then(|()| self.out.flush())?)
    }

    pub fn finish(mut self) -> Outcome {
        match self.format {
            Format::Table => self.print_waiting().and_then(|()| self.rule()),
            _ => self.print(&RecordBatch::new_empty(Arc::clone(&self.schema))),
        }
    }

    fn print_waiting(&mut self) -> Outcome {
        if !std::mem::replace(&mut self.has_header, true) {
            let names: Vec<String> =
                self.schema.fields().iter().map(|field| printable(field.name()).into()).collect();
            let width =
                |column: usize| self.waiting.iter().chain([&names]).map(|row| row[column].width()).max();
            self.widths = (0..names.len()).filter_map(width).collect();
            self.rule()?;
            self.line(&names)?;
            self.rule()?;
        }
        std::mem::take(&mut self.waiting).iter().try_for_each(|row| self.line(row))?;
        Ok(self.out.flush()?)
    }

    fn rule(&mut self) -> Outcome {
        self.widths.iter().try_for_each(|width| write!(self.out, "+{}", "-".repeat(width + 2)))?;
        Ok(writeln!(self.out, "+")?)
    }

    fn line(&mut self, cells: &[String]) -> Outcome {
        for (cell, width) in cells.iter().zip(&self.widths) {
            write!(self.out, "| {cell}{} ", " ".repeat(width.saturating_sub(cell.width())))?;
        }
        Ok(writeln!(self.out, "|")?)
    }
}

fn texts(column: &dyn Array) -> Outcome<Vec<String>> {
    let formatter = ArrayFormatter::try_new(column, &FormatOptions::new().with_null("NULL"))?;
    (0..column.len()).map(|row| Ok(formatter.value(row).try_to_string()?)).collect()
}

fn cells(batch: &RecordBatch) -> Outcome<Vec<Vec<String>>> {
    let columns: Vec<_> = batch.columns().iter().map(|column| texts(column)).collect::<Outcome<_>>()?;
    Ok((0..batch.num_rows())
        .map(|row| columns.iter().map(|column| printable(&column[row]).into()).collect())
        .collect())
}

/// CSV has no nested values, so they become text.
fn flattened(batch: &RecordBatch) -> Outcome<RecordBatch> {
    let flat = |column: &ArrayRef| -> Outcome<ArrayRef> {
        if !column.data_type().is_nested() && column.data_type() != &DataType::Null {
            return Ok(Arc::clone(column));
        }
        let nulls = column.logical_nulls();
        let is_valid = |row| nulls.as_ref().is_none_or(|nulls| nulls.is_valid(row));
        let values = texts(column)?.into_iter().enumerate().map(|(row, text)| is_valid(row).then_some(text));
        Ok(Arc::new(values.collect::<StringArray>()))
    };
    let columns: Vec<_> = batch.columns().iter().map(flat).collect::<Outcome<_>>()?;
    Ok(RecordBatch::try_from_iter(batch.schema_ref().fields().iter().map(|field| field.name()).zip(columns))?)
}
