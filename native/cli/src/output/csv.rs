//! CSV in which a null is told from an empty text, and no text acts on a spreadsheet or a terminal.

use std::borrow::Cow;

use arrow::array::{Array, RecordBatch};
use arrow::datatypes::{DataType, FieldRef, Schema};
use arrow::util::display::{ArrayFormatter, FormatOptions};

use super::{json, printable};
use crate::Outcome;

/// With their full-width forms, which some spreadsheets take too.
const FORMULA_STARTS: [char; 8] = ['=', '+', '-', '@', '＝', '＋', '－', '＠'];

#[derive(Default)]
pub struct Csv {
    is_exact: bool,
    is_for_terminal: bool,
    formulas: u64,
    escaped: u64,
}

impl Csv {
    pub fn new(is_exact: bool, is_for_terminal: bool) -> Self {
        Self { is_exact, is_for_terminal, ..Self::default() }
    }

    pub fn header(&mut self, schema: &Schema) -> String {
        let names: Vec<String> =
            schema.fields().iter().map(|field| quoted(self.guarded(field.name()))).collect();
        names.join(",") + "\n"
    }

    pub fn rows(&mut self, batch: &RecordBatch) -> Outcome<String> {
        let columns = batch.schema_ref().fields().iter().zip(batch.columns());
        let columns: Vec<_> =
            columns.map(|(field, column)| self.cells(field, column)).collect::<Outcome<_>>()?;
        let line = |row: usize| {
            columns.iter().map(|column| column[row].as_str()).collect::<Vec<_>>().join(",") + "\n"
        };
        Ok((0..batch.num_rows()).map(line).collect())
    }

    /// One line on the cells that were changed.
    pub fn remark(&self) -> Option<String> {
        let changes = [
            (self.formulas, "cells that a spreadsheet would run as formulas now start with '"),
            (self.escaped, "cells had their control characters escaped"),
        ];
        let made: Vec<String> = changes
            .iter()
            .filter(|(count, _)| *count > 0)
            .map(|(count, change)| format!("{count} {change}"))
            .collect();
        (!made.is_empty())
            .then(|| format!("{}; --exact leaves them as they are in a file or a pipe", made.join(", and ")))
    }

    fn cells(&mut self, field: &FieldRef, column: &dyn Array) -> Outcome<Vec<String>> {
        let values = if column.data_type().is_nested() {
            json::values(field, column)?
        } else {
            let formatter = ArrayFormatter::try_new(column, &FormatOptions::new())?;
            (0..column.len()).map(|row| formatter.value(row).try_to_string()).collect::<Result<_, _>>()?
        };
        let (nulls, is_text) = (column.logical_nulls(), is_text(column.data_type()));
        let cell = |(row, value): (usize, String)| match value {
            _ if nulls.as_ref().is_some_and(|nulls| nulls.is_null(row)) => String::new(),
            text if is_text => quoted(self.guarded(&text)),
            other => quoted(other),
        };
        Ok(values.into_iter().enumerate().map(cell).collect())
    }

    fn guarded(&mut self, text: &str) -> String {
        let shown: Cow<str> = match text {
            _ if self.is_for_terminal => printable(text),
            _ if self.is_exact || !text.contains(char::is_control) => text.into(),
            _ => with_only_layout(text).into(),
        };
        self.escaped += u64::from(shown != text);
        let is_guarded = !self.is_exact && is_formula(&shown);
        self.formulas += u64::from(is_guarded);
        if is_guarded { format!("'{shown}") } else { shown.into() }
    }
}

fn is_text(ty: &DataType) -> bool {
    match ty {
        DataType::Dictionary(_, values) => is_text(values),
        DataType::RunEndEncoded(_, values) => is_text(values.data_type()),
        plain => matches!(plain, DataType::Utf8 | DataType::LargeUtf8 | DataType::Utf8View),
    }
}

/// A sign before digits is only a number.
fn is_formula(text: &str) -> bool {
    let text = text.trim_start();
    let is_number = |digits: &str| digits.chars().all(|letter| letter.is_ascii_digit() || letter == '.');
    text.starts_with(FORMULA_STARTS) && !text.strip_prefix(['+', '-']).is_some_and(is_number)
}

/// Keeps tabs and line ends. A pipe may well end at a terminal, so the other control characters are escaped.
fn with_only_layout(text: &str) -> String {
    let mut kept = String::new();
    for (at, letter) in text.char_indices() {
        if !letter.is_control() || matches!(letter, '\t' | '\n') || text[at..].starts_with("\r\n") {
            kept.push(letter);
        } else {
            kept.extend(letter.escape_default());
        }
    }
    kept
}

/// The `csv` crate cannot quote an empty text and leave a null bare.
fn quoted(text: String) -> String {
    if text.is_empty() || text.contains([',', '"', '\n', '\r']) {
        format!("\"{}\"", text.replace('"', "\"\""))
    } else {
        text
    }
}
