//! A loaded table at one of its snapshots, and that snapshot's files.

use std::collections::HashMap;
use std::sync::Arc;

use futures::{StreamExt, TryStreamExt, stream};
use icekeel_error::{Error, Result};
use icekeel_hadoop_conf::FileSystems;
use icekeel_hadoop_tables::{CatalogResult, Warehouse};
use icekeel_model::Type;
use icekeel_scan::{Predicate, Summary};
use icekeel_storage::blocking;

use crate::column::Column;
use crate::manifest::{self, Content, ListedFile};
use crate::manifest_list::{self, ListedManifest};
use crate::metadata::{Metadata, Snapshot};
use crate::pruning::{project, summary_of};
use crate::travel::Moment;

const MAX_MANIFEST_BYTES: u64 = 1 << 30;
const MANIFESTS_AT_ONCE: usize = 8;

#[derive(Clone)]
pub struct Table {
    pub(crate) files: Arc<FileSystems>,
    pub metadata: Arc<Metadata>,
    pub metadata_location: String,
    snapshot_id: Option<i64>,
    schema_id: Option<i32>,
}

/// One filter, as it applies to the partitions of each spec and to the bounds of columns.
struct FileFilter {
    rows: Predicate,
    partitions: HashMap<i32, Predicate>,
    /// With whether the column is at the top level. Writers do not agree on how to count the nulls of another.
    types: HashMap<i32, (Type, bool)>,
}

impl Table {
    pub async fn load(warehouse: &Warehouse, levels: &[String], moment: &Moment) -> CatalogResult<Self> {
        let version = warehouse.table(levels).await?.load().await?;
        Ok(Self::new(&warehouse.files, &version.json, version.location, moment)?)
    }

    /// For metadata that another catalog has found.
    pub fn new(
        files: &Arc<FileSystems>,
        json: &[u8],
        metadata_location: String,
        moment: &Moment,
    ) -> Result<Self> {
        let in_file = |error: Error| error.in_file(&metadata_location);
        let metadata = Metadata::parse(json).map_err(in_file)?;
        let (snapshot_id, schema_id) = moment.resolve(&metadata).map_err(in_file)?;
        Ok(Self {
            files: Arc::clone(files),
            metadata: Arc::new(metadata),
            metadata_location,
            snapshot_id,
            schema_id,
        })
    }

    pub fn columns(&self) -> &[Column] {
        self.metadata.schema(self.schema_id)
    }

    /// The data files that may hold a row which passes `predicate`, and the delete files of their partitions.
    pub async fn files(&self, predicate: &Predicate) -> Result<Vec<ListedFile>> {
        let Some(snapshot) = self.snapshot_id.and_then(|id| self.metadata.snapshot(id)) else {
            return Ok(Vec::new());
        };
        let filter = Arc::new(FileFilter::new(predicate, self));
        let mut manifests = self.manifests(snapshot).await?;
        manifests.retain(|manifest| {
            manifest.live_files != Some(0) && filter.passes_manifest(manifest, &self.metadata)
        });
        let reads: Vec<_> =
            manifests.into_iter().map(|manifest| self.files_of(manifest, Arc::clone(&filter))).collect();
        stream::iter(reads).buffered(MANIFESTS_AT_ONCE).try_concat().await
    }

    pub async fn all_files(&self) -> Result<Vec<ListedFile>> {
        self.files(&Predicate::Unknown).await
    }

    async fn manifests(&self, snapshot: &Snapshot) -> Result<Vec<ListedManifest>> {
        match (&snapshot.manifest_list, &snapshot.manifests) {
            (Some(list), _) if snapshot.key_id.is_some() => Err(encrypted(list)),
            (Some(list), _) => {
                let bytes = self.files.place(list)?.read(MAX_MANIFEST_BYTES).await?;
                manifest_list::parse(&bytes).map_err(|error| error.in_file(list))
            }
            (None, Some(manifests)) => {
                Ok(manifests.iter().map(|location| ListedManifest::at(location)).collect())
            }
            (None, None) => {
                Err(Error::corrupt("its snapshot names no manifests").in_file(&self.metadata_location))
            }
        }
    }

    async fn files_of(&self, manifest: ListedManifest, filter: Arc<FileFilter>) -> Result<Vec<ListedFile>> {
        if manifest.is_encrypted {
            return Err(encrypted(&manifest.location));
        }
        let (place, metadata) = (self.files.place(&manifest.location)?, Arc::clone(&self.metadata));
        let bytes = place.read(MAX_MANIFEST_BYTES).await?;
        let parse = move || manifest::parse(&bytes, &manifest, &metadata, |file| filter.passes_file(file));
        blocking(parse).await.map_err(|error| error.in_file(place.uri()))
    }
}

pub(crate) fn encrypted(location: &str) -> Error {
    Error::unsupported("the file is encrypted, and only iceberg-java can get its key").in_file(location)
}

impl FileFilter {
    fn new(rows: &Predicate, table: &Table) -> Self {
        fn add(columns: &[Column], is_top: bool, types: &mut HashMap<i32, (Type, bool)>) {
            for column in columns {
                types.extend(column.primitive_type().map(|ty| (column.id, (ty, is_top))));
                add(&column.children, false, types);
            }
        }
        let mut types = HashMap::new();
        add(table.columns(), true, &mut types);
        let partitions = table.metadata.specs.iter().map(|(&id, spec)| (id, project(rows, spec))).collect();
        Self { rows: rows.clone(), partitions, types }
    }

    fn passes_manifest(&self, manifest: &ListedManifest, metadata: &Metadata) -> bool {
        let known = manifest.spec_id.and_then(|id| self.partitions.get(&id).zip(metadata.specs.get(&id)));
        known.is_none_or(|(test, spec)| {
            test.might_match(&|place| {
                manifest.summary(place as usize, &spec.fields[place as usize].result_type())
            })
        })
    }

    fn passes_file(&self, file: &ListedFile) -> bool {
        let of_column = |id| match self.types.get(&id) {
            Some((ty, true)) => file.summary(id, ty),
            Some((ty, false)) => Summary { bounds: file.summary(id, ty).bounds, ..Summary::default() },
            None => Summary::default(),
        };
        self.partitions[&file.spec_id]
            .might_match(&|place| summary_of(file.partition[place as usize].as_ref()))
            && (!matches!(file.content, Content::Data) || self.rows.might_match(&of_column))
    }
}
