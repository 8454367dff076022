//! Which delete files apply to which data file, by the Iceberg specification's rules.

use std::collections::HashMap;

use crate::manifest::{Content, ListedFile};
use crate::metadata::Metadata;

#[derive(PartialEq, Eq, Hash)]
enum Scope {
    Table,
    /// A spec's id, and its values as text, in which NaN equals itself.
    Partition(i32, String),
    File(String),
}

impl Scope {
    fn partition_of(file: &ListedFile) -> Self {
        Self::Partition(file.spec_id, format!("{:?}", file.partition))
    }
}

pub struct DeleteIndex {
    pub files: Vec<ListedFile>,
    by_scope: HashMap<Scope, Vec<usize>>,
}

impl DeleteIndex {
    pub fn new(mut files: Vec<ListedFile>, metadata: &Metadata) -> Self {
        // A scan's index of equality deletes is fastest to probe with the newest first.
        files.sort_by_key(|file| -file.sequence_number);
        let mut by_scope: HashMap<Scope, Vec<usize>> = HashMap::new();
        for (index, file) in files.iter().enumerate() {
            let is_unpartitioned =
                metadata.specs.get(&file.spec_id).is_some_and(|spec| spec.is_unpartitioned());
            let scope = match (&file.content, &file.target) {
                (Content::Equality(_), _) if is_unpartitioned => Scope::Table,
                (Content::Positions | Content::Vector(_), Some(target)) => Scope::File(target.clone()),
                _ => Scope::partition_of(file),
            };
            by_scope.entry(scope).or_default().push(index);
        }
        Self { files, by_scope }
    }

    /// Indexes into `files`. A deletion vector holds all the older position deletes of its file.
    pub fn of(&self, data: &ListedFile) -> Vec<usize> {
        let scopes = [Scope::Table, Scope::partition_of(data), Scope::File(data.location.clone())];
        let mut found: Vec<usize> =
            scopes.iter().filter_map(|scope| self.by_scope.get(scope)).flatten().copied().collect();
        let has_vector = found.iter().any(|&index| matches!(self.files[index].content, Content::Vector(_)));
        found.retain(|&index| match (&self.files[index].content, self.files[index].sequence_number) {
            (Content::Equality(_), number) => number > data.sequence_number,
            (Content::Positions, number) => number >= data.sequence_number && !has_vector,
            _ => true,
        });
        found
    }
}
