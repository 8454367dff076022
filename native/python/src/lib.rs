//! The extension module `icekeel._native`. `python/icekeel/_native.pyi` describes it.

mod call;
mod files;
mod foreign;
mod warehouse;

use pyo3::prelude::*;

#[pymodule]
fn _native(module: &Bound<PyModule>) -> PyResult<()> {
    module.add_class::<warehouse::Warehouse>()?;
    module.add_class::<warehouse::Version>()?;
    module.add_class::<files::Reader>()?;
    module.add_class::<files::Writer>()
}
