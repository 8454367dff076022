//! From a query's table names to the warehouse's tables.
//!
//! DataFusion's names have three parts at most. Here its catalog is the moment at which a table is read, and its
//! schema is all the levels of the namespace, or else a table's location.

use std::fmt;
use std::ops::ControlFlow;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use async_trait::async_trait;
use datafusion::catalog::{CatalogProvider, CatalogProviderList, SchemaProvider, TableProvider};
use datafusion::error::Result;
use datafusion::sql::sqlparser::ast::{self, Ident, ObjectName, ObjectNamePart, visit_relations_mut};
use icekeel_hadoop_tables::{CatalogError, CatalogResult, Warehouse};

use super::external;
use super::metadata_tables::MetadataTable;
use super::provider::IcebergTable;
use crate::table::Table;
use crate::travel::Moment;

pub const PRESENT: &str = "warehouse";
/// The name of a table that the caller has loaded.
pub const GIVEN: &str = "t";
/// It starts the last part of a name, if that is a moment. No table's name holds it.
pub const MOMENT_MARK: char = '\0';
/// No level holds it.
const LEVEL_SEPARATOR: &str = ":";

/// The levels of a name, and the text of its moment.
pub fn parts_of(name: &ObjectName) -> (Vec<String>, String) {
    let text = |part: &ObjectNamePart| match part.as_ident() {
        Some(name) if name.quote_style.is_some() => name.value.clone(),
        _ => part.to_string().to_ascii_lowercase(),
    };
    let mut levels: Vec<String> = name.0.iter().map(text).collect();
    let moment = levels.pop_if(|last| last.starts_with(MOMENT_MARK));
    (levels, moment.map_or(PRESENT.into(), |marked| marked[1..].into()))
}

pub fn qualify_names(query: &mut ast::Statement) {
    let _: ControlFlow<()> = visit_relations_mut(query, |name| {
        let (mut levels, moment) = parts_of(name);
        if let Some(last) = levels.pop().filter(|_| levels.len() > 1 || moment != PRESENT) {
            let parts = [moment, levels.join(LEVEL_SEPARATOR), last].map(|part| Ident::with_quote('"', part));
            *name = ObjectName::from(Vec::from(parts));
        }
        ControlFlow::Continue(())
    });
}

/// `moment` is as `parts_of` gives it.
pub async fn load(warehouse: &Warehouse, levels: &[String], moment: &str) -> CatalogResult<Table> {
    let moment = match moment.split_once(' ') {
        Some(("version", name)) => Moment::Reference(name.to_owned()),
        Some((_, time)) => Moment::at(time)?,
        None => Moment::Now,
    };
    Table::load(warehouse, levels, &moment).await
}

/// Looks a name up only when a query uses it.
#[derive(Clone)]
pub struct Catalogs {
    pub warehouse: Warehouse,
    pub given: Option<Table>,
    pub rows_read: Arc<AtomicU64>,
}

#[derive(Clone, Debug)]
struct Scope {
    all: Catalogs,
    moment: String,
    levels: Vec<String>,
}

impl fmt::Debug for Catalogs {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(PRESENT)
    }
}

impl CatalogProviderList for Catalogs {
    fn register_catalog(&self, _: String, _: Arc<dyn CatalogProvider>) -> Option<Arc<dyn CatalogProvider>> {
        None
    }

    fn catalog_names(&self) -> Vec<String> {
        Vec::new()
    }

    fn catalog(&self, moment: &str) -> Option<Arc<dyn CatalogProvider>> {
        Some(Arc::new(Scope { all: self.clone(), moment: moment.to_owned(), levels: Vec::new() }))
    }
}

impl CatalogProvider for Scope {
    fn schema_names(&self) -> Vec<String> {
        Vec::new()
    }

    fn schema(&self, name: &str) -> Option<Arc<dyn SchemaProvider>> {
        let levels = if name.contains('/') {
            vec![name.to_owned()]
        } else {
            name.split_terminator(LEVEL_SEPARATOR).map(str::to_owned).collect()
        };
        Some(Arc::new(Self { levels, ..self.clone() }))
    }
}

impl Scope {
    /// As in Java, a real table wins over a metadata table of its name.
    async fn find(&self, name: &str) -> CatalogResult<Arc<dyn TableProvider>> {
        let of_rows = |table| Arc::new(IcebergTable::new(table, Arc::clone(&self.all.rows_read))) as _;
        let (warehouse, holder) = (&self.all.warehouse, &self.levels[..]);
        if let Some(table) = self.all.given.clone().filter(|_| holder.is_empty() && name == GIVEN) {
            return Ok(Arc::new(IcebergTable::new(table, Arc::clone(&self.all.rows_read)).without_views()));
        }
        let own = match (MetadataTable::named(name), holder) {
            (Some(_), [location]) if location.contains('/') => {
                Err(CatalogError::NoSuchTable(location.clone()))
            }
            _ => load(warehouse, &[holder, &[name.to_owned()]].concat(), &self.moment).await,
        };
        match (own, MetadataTable::named(name).filter(|_| !holder.is_empty())) {
            (Err(CatalogError::NoSuchTable(_)), Some(kind)) => {
                Ok(kind.of(&load(warehouse, holder, &self.moment).await?).await?)
            }
            (own, _) => own.map(of_rows),
        }
    }
}

#[async_trait]
impl SchemaProvider for Scope {
    fn table_names(&self) -> Vec<String> {
        Vec::new()
    }

    async fn table(&self, name: &str) -> Result<Option<Arc<dyn TableProvider>>> {
        // DataFusion also asks for the names of these table functions.
        if self.levels.is_empty() && ["range", "generate_series", "unnest"].contains(&name) {
            return Ok(None);
        }
        self.find(name).await.map(Some).map_err(external)
    }

    /// Only statements that create or drop a table ask.
    fn table_exist(&self, _: &str) -> bool {
        false
    }
}
