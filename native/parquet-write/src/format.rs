//! What all the files of one writer have in common.

use std::sync::Arc;

use icekeel_error::Result;
use icekeel_memory::TaskMemory;
use icekeel_storage::Scratch;
use parquet::file::metadata::KeyValue;
use parquet::file::properties::{WriterProperties, WriterPropertiesPtr};
use parquet::schema::types::{SchemaDescriptor, TypePtr};

use crate::compression::SpareBytes;
use crate::file::{CHUNK_METADATA_BYTES, FILE_WRITER_BYTES};
use crate::layout::Layout;
use crate::leaf::{Leaf, LeafOptions};
use crate::patch::{OpenOriginal, Patch};

/// parquet-java ignores the statistics of a writer whose name is not of this form.
const CREATED_BY: &str = concat!("Icekeel version ", env!("CARGO_PKG_VERSION"));

pub struct FileSchema {
    pub root: TypePtr,
    /// Depth first.
    pub leaves: Vec<LeafOptions>,
    /// For the footer.
    pub key_values: Vec<KeyValue>,
}

pub struct FileFormat {
    /// Those that are encoded.
    pub leaves: Vec<Leaf>,
    pub patch: Option<Patch>,
    pub layout: Layout,
    pub(crate) scratch: Scratch,
    pub(crate) memory: TaskMemory,
    pub(crate) root: TypePtr,
    pub(crate) properties: WriterPropertiesPtr,
}

impl FileFormat {
    /// The caller reserves for its files. `memory` serves only a dictionary that is about to grow by much.
    pub fn new(schema: FileSchema, layout: Layout, scratch: Scratch, memory: TaskMemory) -> Result<Self> {
        let FileSchema { root, leaves, key_values } = schema;
        let (descriptors, spare_bytes) = (SchemaDescriptor::new(Arc::clone(&root)), SpareBytes::default());
        let leaves = descriptors.columns().iter().cloned().zip(leaves);
        let leaves = leaves.map(|(descriptor, options)| Leaf::new(descriptor, options, &spare_bytes));
        let properties = WriterProperties::builder()
            .set_created_by(CREATED_BY.into())
            .set_key_value_metadata(Some(key_values));
        let (leaves, properties) = (leaves.collect::<Result<_>>()?, Arc::new(properties.build()));
        Ok(Self { leaves, patch: None, layout, scratch, memory, root, properties })
    }

    /// Makes it the format of one file, which must be given every row of `original` in its order.
    pub fn patching(mut self, original: OpenOriginal) -> Result<Self> {
        let schema = SchemaDescriptor::new(Arc::clone(&self.root));
        let is_copied =
            |place| original.copied.contains(&schema.get_column_root(place).get_basic_info().id());
        let (copied, encoded): (_, Vec<_>) =
            self.leaves.into_iter().enumerate().partition(|(place, _)| is_copied(*place));
        self.leaves = encoded.into_iter().map(|(_, leaf)| leaf).collect();
        self.patch = Some(Patch::new(original, copied, self.layout.codec, self.scratch.clone())?);
        Ok(self)
    }

    pub(crate) fn leaf_count(&self) -> usize {
        self.leaves.len() + self.patch.as_ref().map_or(0, |patch| patch.leaves.len())
    }

    /// What a file takes that cannot go to disk, by the end of its first row group.
    pub fn file_memory(&self) -> usize {
        let filters = self.leaves.iter().filter_map(|leaf| leaf.bloom_filter);
        let filter_bytes: usize = filters.map(|filter| filter.bytes.next_power_of_two()).sum();
        FILE_WRITER_BYTES + 2 * CHUNK_METADATA_BYTES * self.leaf_count() + filter_bytes
    }
}
