//! The `Catalog` trait over a warehouse.

use std::collections::HashMap;
use std::fmt;

use async_trait::async_trait;
use iceberg::io::FileIO;
use iceberg::spec::{TableMetadata, TableMetadataBuilder};
use iceberg::table::Table;
use iceberg::{
    Catalog, ErrorKind, Namespace, NamespaceIdent, Result, Runtime, TableCommit, TableCreation, TableIdent,
    TableUpdate,
};
use icekeel_hadoop_conf::{FileSystems, Place, Settings};
use icekeel_hadoop_tables::{Reach, SnapshotNumbers, TableDirectory, Version, Warehouse};

use crate::error::{convert, refuse};
use crate::file_io::file_io;
use crate::parse::parse;

/// A catalog that needs nothing but a file system. Its calls must run on a Tokio runtime.
#[derive(Clone)]
pub struct HadoopCatalog {
    warehouse: Warehouse,
    file_io: FileIO,
    runtime: Option<Runtime>,
}

impl fmt::Debug for HadoopCatalog {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("HadoopCatalog").finish_non_exhaustive()
    }
}

impl From<Warehouse> for HadoopCatalog {
    fn from(warehouse: Warehouse) -> Self {
        Self { file_io: file_io(&warehouse.files), warehouse, runtime: None }
    }
}

impl HadoopCatalog {
    /// `docs/catalog.md` lists the properties.
    pub fn new(properties: HashMap<String, String>) -> Result<Self> {
        let files = Settings::new(properties).and_then(|settings| FileSystems::new(settings, None));
        files.and_then(Warehouse::new).map(Self::from).map_err(convert)
    }

    pub(crate) fn with_parts(self, file_io: Option<FileIO>, runtime: Option<Runtime>) -> Self {
        Self { file_io: file_io.unwrap_or(self.file_io), runtime, ..self }
    }

    /// Stands for a table's directory or metadata file in any call, and needs no warehouse.
    pub fn identifier_at(location: &str) -> TableIdent {
        TableIdent::new(NamespaceIdent::new(String::new()), location.to_owned())
    }

    /// `drop_table` or `purge_table`. Returns a sentence on what was left, which those two can only log.
    pub async fn remove_table(&self, table: &TableIdent, reach: Reach) -> Result<Option<String>> {
        let remark = self.directory(table).await?.remove(reach).await.map_err(convert)?;
        Ok(remark.inspect(|remark| log::warn!("{remark}")))
    }

    /// A namespace of one empty level is the warehouse itself.
    async fn directory(&self, table: &TableIdent) -> Result<TableDirectory> {
        let mut levels = table.namespace.to_vec();
        levels.pop_if(|level| level.is_empty() && table.namespace.len() == 1);
        levels.push(table.name.clone());
        self.warehouse.table(&levels).await.map_err(convert)
    }

    fn table(&self, identifier: &TableIdent, version: &Version) -> Result<Table> {
        Table::builder()
            .identifier(identifier.clone())
            .metadata(parse(version)?)
            .metadata_location(&version.location)
            .readonly(version.read_only_reason().is_some())
            .file_io(self.file_io.clone())
            .runtime(self.runtime.clone().map_or_else(Runtime::try_current, Ok)?)
            .build()
    }
}

fn describe(name: &NamespaceIdent, place: &Place) -> Namespace {
    Namespace::with_properties(name.clone(), [("location".to_owned(), place.uri().to_owned())].into())
}

fn refuse_properties(properties: &HashMap<String, String>) -> Result<()> {
    if properties.is_empty() { Ok(()) } else { refuse("a Hadoop catalog's namespaces have no properties") }
}

/// The `iceberg` crate puts partition names into manifests as they are, where Java expects them escaped.
fn refuse_unreadable_manifests(metadata: &TableMetadata) -> Result<()> {
    let is_avro_name = |name: &str| {
        !name.starts_with(|c: char| c.is_ascii_digit())
            && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
    };
    match metadata.default_partition_spec().fields().iter().find(|field| !is_avro_name(&field.name)) {
        Some(field) => {
            refuse(format!("Java could not read a manifest written here for the partition {:?}", field.name))
        }
        None => Ok(()),
    }
}

#[async_trait]
impl Catalog for HadoopCatalog {
    async fn list_namespaces(&self, parent: Option<&NamespaceIdent>) -> Result<Vec<NamespaceIdent>> {
        let levels = parent.map_or(&[][..], |parent| parent);
        let names = self.warehouse.list(levels).await.map_err(convert)?.namespaces;
        names.into_iter().map(|name| NamespaceIdent::from_vec([levels, &[name]].concat())).collect()
    }

    async fn create_namespace(
        &self,
        namespace: &NamespaceIdent,
        properties: HashMap<String, String>,
    ) -> Result<Namespace> {
        refuse_properties(&properties)?;
        Ok(describe(namespace, &self.warehouse.create_namespace(namespace).await.map_err(convert)?))
    }

    async fn get_namespace(&self, namespace: &NamespaceIdent) -> Result<Namespace> {
        Ok(describe(namespace, &self.warehouse.namespace(namespace).await.map_err(convert)?))
    }

    async fn namespace_exists(&self, namespace: &NamespaceIdent) -> Result<bool> {
        match self.get_namespace(namespace).await {
            Err(error) if error.kind() == ErrorKind::NamespaceNotFound => Ok(false),
            found => found.map(|_| true),
        }
    }

    async fn update_namespace(
        &self,
        namespace: &NamespaceIdent,
        properties: HashMap<String, String>,
    ) -> Result<()> {
        self.get_namespace(namespace).await.and_then(|_| refuse_properties(&properties))
    }

    async fn drop_namespace(&self, namespace: &NamespaceIdent) -> Result<()> {
        self.warehouse.drop_namespace(namespace).await.map_err(convert)
    }

    async fn list_tables(&self, namespace: &NamespaceIdent) -> Result<Vec<TableIdent>> {
        let names = self.warehouse.list(namespace).await.map_err(convert)?.tables;
        Ok(names.into_iter().map(|name| TableIdent::new(namespace.clone(), name)).collect())
    }

    async fn create_table(&self, namespace: &NamespaceIdent, mut creation: TableCreation) -> Result<Table> {
        let identifier = TableIdent::new(namespace.clone(), creation.name.clone());
        let directory = self.directory(&identifier).await?;
        creation.location.get_or_insert_with(|| directory.location().to_owned());
        let metadata = TableMetadataBuilder::from_table_creation(creation)?.build()?.metadata;
        directory.stage().await.map_err(convert)?;
        let created = directory.create(&serde_json::to_vec(&metadata)?).await;
        self.table(&identifier, &created.map_err(convert)?)
    }

    async fn load_table(&self, table: &TableIdent) -> Result<Table> {
        self.table(table, &self.directory(table).await?.load().await.map_err(convert)?)
    }

    async fn drop_table(&self, table: &TableIdent) -> Result<()> {
        self.remove_table(table, Reach::Drop).await.map(drop)
    }

    async fn purge_table(&self, table: &TableIdent) -> Result<()> {
        self.remove_table(table, Reach::Purge).await.map(drop)
    }

    async fn table_exists(&self, table: &TableIdent) -> Result<bool> {
        self.directory(table).await?.exists().await.map_err(convert)
    }

    async fn rename_table(&self, _: &TableIdent, _: &TableIdent) -> Result<()> {
        refuse("a Hadoop table cannot be renamed, because its metadata holds its location")
    }

    async fn register_table(&self, _: &TableIdent, _: String) -> Result<Table> {
        refuse("a Hadoop catalog holds only the tables in its warehouse: load another by its location")
    }

    async fn update_table(&self, mut commit: TableCommit) -> Result<Table> {
        let directory = self.directory(commit.identifier()).await?;
        let base = directory.load().await.map_err(convert)?;
        let current = parse(&base)?;
        commit.take_requirements().iter().try_for_each(|requirement| requirement.check(Some(&current)))?;
        let updates = commit.take_updates();
        for update in &updates {
            if let TableUpdate::AddSnapshot { snapshot } = update {
                refuse_unreadable_manifests(&current)?;
                // The builder would fail on a stale one, with an error that is not retried.
                base.admit(SnapshotNumbers {
                    timestamp_ms: snapshot.timestamp_ms(),
                    sequence_number: Some(snapshot.sequence_number()),
                    first_row_id: snapshot.first_row_id().map(u64::cast_signed),
                })
                .map_err(convert)?;
            }
        }
        let understood = serde_json::to_vec(&current)?;
        // `TableCommit::apply` does not know a Hadoop table's file names.
        let builder = current.into_builder(Some(base.location.clone()));
        let metadata =
            updates.into_iter().try_fold(builder, |builder, update| update.apply(builder))?.build()?.metadata;
        let committed = directory.commit(&base, &understood, &serde_json::to_vec(&metadata)?).await;
        self.table(commit.identifier(), &committed.map_err(convert)?)
    }
}
