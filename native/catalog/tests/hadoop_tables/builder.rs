use std::fs;
use std::sync::Arc;

use iceberg::io::MemoryStorageFactory;
use iceberg::{Catalog, CatalogBuilder, Result};
use icekeel_catalog::HadoopCatalogBuilder;

use crate::catalog::{append, creation, namespace, warehouse};

#[tokio::test]
async fn a_program_s_own_storage_holds_the_manifests_and_the_catalog_still_commits() -> Result<()> {
    let (root, plain) = warehouse();
    let properties = [("warehouse", &*root.path().to_string_lossy()), ("hadoop-conf-dir", "")]
        .map(|(key, value)| (key.into(), value.into()));
    let builder = HadoopCatalogBuilder::default().with_storage_factory(Arc::new(MemoryStorageFactory));
    let catalog = builder.load("lake", properties.into()).await?;

    let table = catalog.create_table(&namespace(&["db"]), creation("t")).await?;
    let table = append(&catalog, &table, "file:/rows.parquet").await?;

    let list = table.metadata().current_snapshot().unwrap().manifest_list();
    assert!(table.file_io().exists(list).await?);
    let mut on_disk = fs::read_dir(root.path().join("db/t/metadata")).unwrap();
    assert!(on_disk.all(|entry| !entry.unwrap().file_name().to_string_lossy().ends_with(".avro")));
    let seen = plain.load_table(table.identifier()).await?;
    assert_eq!(seen.metadata().current_snapshot_id(), table.metadata().current_snapshot_id());
    Ok(())
}
