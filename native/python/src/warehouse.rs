//! The warehouse, and the files of its tables.

use std::collections::HashMap;

use icekeel_hadoop_conf::{FileSystems, NewFile, Settings};
use icekeel_hadoop_tables::{Reach, SnapshotNumbers};
use icekeel_table::{Moment, Selection, Session};
use pyo3::prelude::*;

use crate::call::{raise, wait};
use crate::files::{Reader, Writer};
use crate::foreign::foreign_schemes;
use crate::query::{Query, Table};

#[pyclass(frozen)]
pub struct Version(icekeel_hadoop_tables::Version);

#[pymethods]
impl Version {
    #[getter]
    fn location(&self) -> &str {
        &self.0.location
    }

    #[getter]
    fn json(&self) -> &[u8] {
        &self.0.json
    }

    fn admit(
        &self,
        py: Python,
        timestamp_ms: i64,
        sequence_number: Option<i64>,
        first_row_id: Option<i64>,
    ) -> PyResult<()> {
        raise(py, self.0.admit(SnapshotNumbers { timestamp_ms, sequence_number, first_row_id }))
    }
}

#[pyclass(frozen)]
pub struct Warehouse(icekeel_hadoop_tables::Warehouse);

#[pymethods]
impl Warehouse {
    #[new]
    fn new(py: Python, properties: HashMap<String, String>, find_tree: Py<PyAny>) -> PyResult<Self> {
        let files = Settings::new(properties).and_then(|settings| {
            let foreign = foreign_schemes(find_tree, settings.timeout()?);
            FileSystems::new(settings, Some(foreign))
        });
        raise(py, files.and_then(icekeel_hadoop_tables::Warehouse::new).map(Self))
    }

    fn list(&self, py: Python, namespace: Vec<String>) -> PyResult<(Vec<String>, Vec<String>)> {
        wait(py, self.0.list(&namespace)).map(|listing| (listing.namespaces, listing.tables))
    }

    fn namespace_location(&self, py: Python, namespace: Vec<String>) -> PyResult<String> {
        wait(py, self.0.namespace(&namespace)).map(|place| place.uri().to_owned())
    }

    fn create_namespace(&self, py: Python, namespace: Vec<String>) -> PyResult<()> {
        wait(py, self.0.create_namespace(&namespace)).map(drop)
    }

    fn drop_namespace(&self, py: Python, namespace: Vec<String>) -> PyResult<()> {
        wait(py, self.0.drop_namespace(&namespace))
    }

    /// Returns the location of the table to be.
    fn stage_table(&self, py: Python, table: Vec<String>) -> PyResult<String> {
        wait(py, async {
            let directory = self.0.table(&table).await?;
            directory.stage().await.map(|()| directory.location().to_owned())
        })
    }

    fn load_table(&self, py: Python, table: Vec<String>) -> PyResult<Version> {
        wait(py, async { self.0.table(&table).await?.load().await }).map(Version)
    }

    fn remove_table(&self, py: Python, table: Vec<String>, purge: bool) -> PyResult<Option<String>> {
        let reach = if purge { Reach::Purge } else { Reach::Drop };
        wait(py, async { self.0.table(&table).await?.remove(reach).await })
    }

    fn create_table(&self, py: Python, table: Vec<String>, json: &[u8]) -> PyResult<Version> {
        wait(py, async { self.0.table(&table).await?.create(json).await }).map(Version)
    }

    fn commit(
        &self,
        py: Python,
        table: Vec<String>,
        base: &Version,
        understood: &[u8],
        json: &[u8],
    ) -> PyResult<Version> {
        wait(py, async { self.0.table(&table).await?.commit(&base.0, understood, json).await }).map(Version)
    }

    /// `metadata` is the JSON of a table that is loaded already, and `table` then only names it.
    #[pyo3(signature = (table, metadata, snapshot_id, reference, millis))]
    fn table_at(
        &self,
        py: Python,
        table: Vec<String>,
        metadata: Option<&[u8]>,
        snapshot_id: Option<i64>,
        reference: Option<String>,
        millis: Option<i64>,
    ) -> PyResult<Table> {
        let moments =
            [snapshot_id.map(Moment::Snapshot), reference.map(Moment::Reference), millis.map(Moment::Time)];
        let moment = moments.into_iter().flatten().next().unwrap_or_default();
        let loaded = match metadata {
            Some(json) => raise(py, icekeel_table::Table::new(&self.0.files, json, table.join("."), &moment)),
            None => wait(py, icekeel_table::Table::load(&self.0, &table, &moment)),
        };
        loaded.map(Table)
    }

    #[pyo3(signature = (table, columns, filter))]
    fn read(
        &self,
        py: Python,
        table: &Table,
        columns: Option<Vec<String>>,
        filter: Option<String>,
    ) -> PyResult<Query> {
        let selection = Selection { columns, filter };
        wait(py, async { Session::new(self.0.clone())?.read(table.0.clone(), selection).await }).map(Query)
    }

    fn sql(&self, py: Python, query: &str) -> PyResult<Query> {
        wait(py, async { Session::new(self.0.clone())?.sql(query).await }).map(Query)
    }

    fn qualify(&self, py: Python, location: &str) -> PyResult<(String, String, String)> {
        raise(py, self.0.files.qualify(location)).map(|((scheme, authority), path)| (scheme, authority, path))
    }

    fn is_file(&self, py: Python, location: &str) -> PyResult<bool> {
        wait(py, async { self.0.files.place(location)?.is_file().await })
    }

    fn open(&self, py: Python, location: String) -> PyResult<Reader> {
        Reader::open(py, &self.0.files, location)
    }

    fn create(&self, py: Python, location: &str) -> PyResult<Writer> {
        wait(py, async { self.0.files.place(location) }).map(|place| Writer(Some(NewFile::new(place))))
    }

    fn remove_file(&self, py: Python, location: &str) -> PyResult<()> {
        wait(py, async { self.0.files.place(location)?.remove_file().await })
    }
}
