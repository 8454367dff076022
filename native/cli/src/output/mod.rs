//! Prints batches as they come.

mod csv;
mod file;
mod json;
pub mod parquet;

use std::borrow::Cow;
use std::io::{self, IsTerminal, Write};
use std::sync::Arc;

use arrow::array::{Array, RecordBatch};
use arrow::datatypes::SchemaRef;
use arrow::util::display::{ArrayFormatter, FormatOptions};
use unicode_width::UnicodeWidthStr;

use self::csv::Csv;
pub use self::file::OutputFile;
use crate::Outcome;
use crate::arguments::{Format, Style};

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
    csv: Csv,
    has_header: bool,
    /// Of a table, once they are settled.
    widths: Vec<usize>,
    waiting: Vec<Vec<String>>,
}

impl<W: Write> Printer<W> {
    pub fn new(out: W, style: &Style, schema: SchemaRef) -> Self {
        let csv = Csv::new(style.exact, style.output.is_none() && io::stdout().is_terminal());
        Self {
            out,
            format: style.format,
            schema,
            csv,
            has_header: false,
            widths: Vec::new(),
            waiting: Vec::new(),
        }
    }

    pub fn print(&mut self, batch: &RecordBatch) -> Outcome {
        let text = match self.format {
            Format::Table => {
                self.waiting.extend(cells(batch)?);
                return if self.has_header || self.waiting.len() >= SAMPLE_ROWS {
                    self.print_waiting()
                } else {
                    Ok(())
                };
            }
            Format::Csv if std::mem::replace(&mut self.has_header, true) => self.csv.rows(batch)?,
            Format::Csv => self.csv.header(&self.schema) + &self.csv.rows(batch)?,
            Format::Json => json::lines(batch)?,
            Format::Parquet => return Err("Parquet is not text".into()),
        };
        Ok(self.out.write_all(text.as_bytes()).and_then(|()| self.out.flush())?)
    }

    pub fn finish(mut self) -> Outcome {
        match self.format {
            Format::Table => self.print_waiting().and_then(|()| self.rule())?,
            _ => self.print(&RecordBatch::new_empty(Arc::clone(&self.schema)))?,
        }
        Ok(self.csv.remark().map_or(Ok(()), |remark| writeln!(io::stderr(), "icekeel: {remark}"))?)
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
