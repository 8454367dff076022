//! Reads chosen columns from part of one Parquet file. Data files and delete files both go through it.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use arrow_array::ArrayRef;
use icekeel_error::Result;
use icekeel_model::{Field, Literal};

use crate::footer::{Footer, RowGroup};
use crate::prune::Pruner;
use crate::row_group::{FileContext, RowGroupReader};
use crate::schema::{DecodeSchema, Projection, file_fields};
use crate::source::Source;
use crate::task::{Limits, NameMapping, Predicate};

pub struct Request<'a> {
    pub columns: &'a [Field],
    pub constants: &'a HashMap<i32, Literal>,
    pub name_mapping: Option<&'a NameMapping>,
    pub range: Range<u64>,
    pub predicate: &'a Predicate,
    pub limits: Limits,
}

/// Consecutive rows of a file.
pub struct Rows {
    pub columns: Vec<ArrayRef>,
    pub positions: Range<u64>,
}

pub struct FileReader {
    file: Arc<FileContext>,
    projection: Projection,
    current: Option<RowGroupReader>,
    /// Already being fetched.
    following: Option<RowGroupReader>,
    later: std::vec::IntoIter<RowGroup>,
    pub groups_kept: usize,
    pub groups_pruned: usize,
}

impl FileReader {
    pub fn open(source: Source, footer: Footer, request: Request) -> Result<Self> {
        let fields = file_fields(footer.metadata.file_metadata().schema_descr(), request.name_mapping)?;
        let projection = Projection::new(request.columns, &fields, request.constants)?;
        let schema = DecodeSchema::new(&projection.stored)?;
        let file = Arc::new(FileContext { source: Arc::new(source), footer, schema, limits: request.limits });

        let pruner = Pruner { file: &file, leaves: &projection.leaves };
        let (mut kept, mut groups_pruned) = (Vec::new(), 0);
        for group in
            file.footer.row_groups()?.into_iter().filter(|group| request.range.contains(&group.midpoint))
        {
            if pruner
                .might_match(&group, request.predicate)
                .map_err(|error| error.in_row_group(group.index))?
            {
                kept.push(group);
            } else {
                groups_pruned += 1;
            }
        }
        let groups_kept = kept.len();
        let mut reader = Self {
            file,
            projection,
            current: None,
            following: None,
            later: kept.into_iter(),
            groups_kept,
            groups_pruned,
        };
        reader.advance()?;
        Ok(reader)
    }

    fn advance(&mut self) -> Result<()> {
        self.current = self.following.take();
        let start = |group: RowGroup| {
            RowGroupReader::start(&self.file, group).map_err(|error| error.in_row_group(group.index))
        };
        self.following = self.later.next().map(start).transpose()?;
        Ok(())
    }

    pub fn next(&mut self) -> Result<Option<Rows>> {
        loop {
            if let Some(reader) = &mut self.current {
                let (index, first_row) =
                    (reader.group.index, reader.group.first_row + reader.rows_read as u64);
                if let Some((decoded, rows)) = reader.next().map_err(|error| error.in_row_group(index))? {
                    let columns = self.projection.assemble(&decoded, rows, first_row);
                    let columns = columns.map_err(|error| error.in_row_group(index))?;
                    return Ok(Some(Rows { columns, positions: first_row..first_row + rows as u64 }));
                }
            }
            if self.following.is_none() {
                return Ok(None);
            }
            self.advance()?;
        }
    }
}
