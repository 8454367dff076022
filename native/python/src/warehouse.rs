//! The warehouse, and the files of its tables.

use std::collections::HashMap;

use bytes::Bytes;
use icekeel_hadoop::{FileSystems, NewFile, Settings};
use pyo3::prelude::*;

use crate::call::{raise, wait};
use crate::files::{Reader, Writer};
use crate::foreign::foreign_schemes;

#[pyclass(frozen)]
pub struct Version(icekeel_warehouse::Version);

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
}

#[pyclass(frozen)]
pub struct Warehouse(icekeel_warehouse::Warehouse);

#[pymethods]
impl Warehouse {
    #[new]
    fn new(py: Python, properties: HashMap<String, String>, find_tree: Py<PyAny>) -> PyResult<Self> {
        let files = Settings::new(properties).and_then(|settings| {
            let foreign = foreign_schemes(find_tree, settings.timeout()?);
            FileSystems::new(settings, Some(foreign))
        });
        raise(py, files.and_then(icekeel_warehouse::Warehouse::new).map(Self))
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

    fn table_location(&self, py: Python, table: Vec<String>) -> PyResult<String> {
        wait(py, self.0.table(&table)).map(|directory| directory.location().to_owned())
    }

    fn load_table(&self, py: Python, table: Vec<String>) -> PyResult<Version> {
        wait(py, async { self.0.table(&table).await?.load().await }).map(Version)
    }

    fn drop_table(&self, py: Python, table: Vec<String>) -> PyResult<()> {
        wait(py, async { self.0.table(&table).await?.remove().await })
    }

    /// With no base, creates the table.
    fn commit(
        &self,
        py: Python,
        table: Vec<String>,
        base: Option<Py<Version>>,
        json: &[u8],
    ) -> PyResult<Version> {
        let (base, json) = (base.as_ref().map(Py::get), Bytes::copy_from_slice(json));
        let commit = async {
            let directory = self.0.table(&table).await?;
            match base {
                Some(Version(base)) => directory.commit(base, json).await,
                None => directory.create(json).await,
            }
        };
        wait(py, commit).map(Version)
    }

    fn qualify(&self, py: Python, location: &str) -> PyResult<(String, String, String)> {
        raise(py, self.0.files.qualify(location)).map(|((scheme, authority), path)| (scheme, authority, path))
    }

    fn is_file(&self, py: Python, location: &str) -> PyResult<bool> {
        wait(py, async { self.0.files.place(location)?.is_file().await })
    }

    fn open(&self, py: Python, location: String) -> PyResult<Reader> {
        Ok(Reader { file: wait(py, async { self.0.files.place(&location)?.open().await })?, location })
    }

    fn create(&self, py: Python, location: &str) -> PyResult<Writer> {
        wait(py, async { self.0.files.place(location) }).map(|place| Writer(Some(NewFile::new(place))))
    }

    fn remove_file(&self, py: Python, location: &str) -> PyResult<()> {
        wait(py, async { self.0.files.place(location)?.remove_file().await })
    }
}
