//! `SHOW TABLES` and `DESCRIBE`.

use std::sync::Arc;

use arrow::array::{ArrayRef, BooleanArray, RecordBatch, StringArray};
use datafusion::error::Result;
use datafusion::sql::parser::Statement;
use datafusion::sql::sqlparser::ast::{self, ObjectName};
use icekeel_hadoop_tables::{CatalogResult, Warehouse};

use super::names::{load, parts_of};
use super::{external, refuse};
use crate::column::Column;

/// `None` for any other statement.
pub async fn answer(statement: &Statement, warehouse: &Warehouse) -> Result<Option<RecordBatch>> {
    let Statement::Statement(statement) = statement else { return Ok(None) };
    let columns = match &**statement {
        ast::Statement::ShowTables { show_options, .. } if show_options.filter_position.is_some() => {
            return refuse("SHOW TABLES takes a namespace, and no pattern");
        }
        ast::Statement::ShowTables { show_options, .. } => {
            let namespace = show_options.show_in.as_ref().and_then(|within| within.parent_name.as_ref());
            tables(warehouse, namespace.map(|name| parts_of(name).0).unwrap_or_default()).await
        }
        ast::Statement::ExplainTable { table_name, .. } => described(warehouse, table_name).await,
        _ => return Ok(None),
    };
    Ok(Some(RecordBatch::try_from_iter(columns.map_err(external)?)?))
}

/// In `root` and in the namespaces under it.
async fn tables(warehouse: &Warehouse, root: Vec<String>) -> CatalogResult<Vec<(&str, ArrayRef)>> {
    let (mut unlisted, mut found) = (vec![root], Vec::new());
    while let Some(levels) = unlisted.pop() {
        let listing = warehouse.list(&levels).await?;
        found.extend(listing.tables.into_iter().map(|table| (levels.join("."), table)));
        unlisted.extend(listing.namespaces.into_iter().rev().map(|name| [&levels[..], &[name]].concat()));
    }
    let (namespaces, names): (Vec<_>, Vec<_>) = found.into_iter().unzip();
    Ok(vec![
        ("namespace", Arc::new(StringArray::from(namespaces))),
        ("table_name", Arc::new(StringArray::from(names))),
    ])
}

async fn described(warehouse: &Warehouse, name: &ObjectName) -> CatalogResult<Vec<(&'static str, ArrayRef)>> {
    let (levels, moment) = parts_of(name);
    let table = load(warehouse, &levels, &moment).await?;
    let texts = |text: fn(&Column) -> Option<String>| {
        Arc::new(table.columns().iter().map(text).collect::<StringArray>())
    };
    Ok(vec![
        ("column_name", texts(|column| Some(column.name.clone()))),
        ("data_type", texts(|column| Some(column.type_text()))),
        (
            "is_nullable",
            Arc::new(table.columns().iter().map(|column| Some(!column.required)).collect::<BooleanArray>()),
        ),
        ("comment", texts(|column| column.doc.clone())),
    ])
}
