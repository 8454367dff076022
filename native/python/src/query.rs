//! Queries and their batches, which cross by Arrow's PyCapsule interface.

use std::sync::Mutex;
use std::sync::PoisonError;

use arrow_array::ffi::{FFI_ArrowArray, FFI_ArrowSchema};
use arrow_array::{Array, RecordBatch, StructArray};
use arrow_schema::Schema;
use icekeel_table::Layout;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyCapsule;

use crate::call::wait;

#[pyclass(frozen)]
pub struct Table(pub icekeel_table::Table);

#[pyclass(frozen)]
pub struct Query(pub icekeel_table::Query);

#[pymethods]
impl Query {
    fn __arrow_c_schema__<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyCapsule>> {
        capsule_of(py, &self.0.schema(Layout::Plain))
    }

    fn run(&self, py: Python) -> PyResult<Run> {
        wait(py, self.0.run(Layout::Plain)).map(|rows| Run(Mutex::new(Some(rows))))
    }
}

/// `None` once it has ended or failed.
#[pyclass(frozen)]
pub struct Run(Mutex<Option<icekeel_table::Rows>>);

#[pymethods]
impl Run {
    /// An error or Ctrl-C stops the run, even while the exception is kept.
    fn next(&self, py: Python) -> PyResult<Option<Batch>> {
        let slot = || self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let mut rows = slot().take().ok_or_else(|| PyValueError::new_err("the stream has ended"))?;
        let batch = wait(py, rows.next())?;
        *slot() = Some(rows);
        Ok(batch.map(Batch))
    }
}

#[pyclass(frozen)]
pub struct Batch(RecordBatch);

#[pymethods]
impl Batch {
    /// The interface lets a producer ignore the schema that is asked for.
    #[pyo3(signature = (requested_schema=None))]
    fn __arrow_c_array__<'py>(
        &self,
        py: Python<'py>,
        requested_schema: Option<Bound<PyAny>>,
    ) -> PyResult<(Bound<'py, PyCapsule>, Bound<'py, PyCapsule>)> {
        drop(requested_schema);
        let array = FFI_ArrowArray::new(&StructArray::from(self.0.clone()).into_data());
        Ok((capsule_of(py, self.0.schema_ref())?, PyCapsule::new_with_value(py, array, c"arrow_array")?))
    }
}

fn capsule_of<'py>(py: Python<'py>, schema: &Schema) -> PyResult<Bound<'py, PyCapsule>> {
    let schema =
        FFI_ArrowSchema::try_from(schema).map_err(|error| PyValueError::new_err(error.to_string()))?;
    PyCapsule::new_with_value(py, schema, c"arrow_schema")
}
