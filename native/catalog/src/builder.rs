//! The `iceberg` crate's way to make a catalog.

use std::collections::HashMap;
use std::sync::Arc;

use iceberg::encryption::kms::KmsClientFactory;
use iceberg::io::{FileIOBuilder, StorageFactory};
use iceberg::{CatalogBuilder, Result, Runtime};

use crate::HadoopCatalog;
use crate::error::refuse;

#[derive(Debug, Default)]
pub struct HadoopCatalogBuilder {
    storage: Option<Arc<dyn StorageFactory>>,
    runtime: Option<Runtime>,
    has_keys: bool,
}

impl CatalogBuilder for HadoopCatalogBuilder {
    type C = HadoopCatalog;

    /// It serves the tables' manifests and data. A `Storage` can neither list nor create a file only if it is
    /// absent, so the catalog still finds and commits versions itself.
    fn with_storage_factory(self, storage: Arc<dyn StorageFactory>) -> Self {
        Self { storage: Some(storage), ..self }
    }

    fn with_kms_client_factory(self, _: Arc<dyn KmsClientFactory>) -> Self {
        Self { has_keys: true, ..self }
    }

    fn with_runtime(self, runtime: Runtime) -> Self {
        Self { runtime: Some(runtime), ..self }
    }

    fn load(
        self,
        _: impl Into<String>,
        properties: HashMap<String, String>,
    ) -> impl Future<Output = Result<HadoopCatalog>> + Send {
        std::future::ready(self.build(properties))
    }
}

impl HadoopCatalogBuilder {
    fn build(self, properties: HashMap<String, String>) -> Result<HadoopCatalog> {
        if self.has_keys {
            return refuse("a Hadoop catalog has no encrypted tables, as in Java");
        }
        let file_io =
            self.storage.map(|storage| FileIOBuilder::new(storage).with_props(properties.clone()).build());
        Ok(HadoopCatalog::new(properties)?.with_parts(file_io, self.runtime))
    }
}
