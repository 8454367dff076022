//! The extension module `icekeel._native`. `python/icekeel/_native.pyi` describes it.

mod call;
mod files;
mod foreign;
mod query;
mod warehouse;

use pyo3::prelude::*;

/// The C library would hand each large buffer back to the system, and fault it in again.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

#[pymodule]
fn _native(module: &Bound<PyModule>) -> PyResult<()> {
    module.add_class::<warehouse::Warehouse>()?;
    module.add_class::<warehouse::Version>()?;
    module.add_class::<query::Table>()?;
    module.add_class::<query::Query>()?;
    module.add_class::<query::Run>()?;
    module.add_class::<query::Batch>()?;
    module.add_class::<files::Reader>()?;
    module.add_class::<files::Writer>()
}
