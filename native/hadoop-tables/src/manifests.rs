//! Lists the data and delete files that a table's snapshots name.

use std::collections::BTreeSet;

use apache_avro::types::Value;
use futures::{StreamExt, TryStreamExt, stream};
use icekeel_error::{Error, Result};
use icekeel_hadoop_conf::FileSystems;
use icekeel_storage::{blocking, if_found};

use crate::CALLS_AT_ONCE;
use crate::avro::{for_each_record, part};
use crate::metadata::{MAX_BYTES, Outline};

pub async fn content_files(files: &FileSystems, table: &Outline) -> Result<BTreeSet<String>> {
    let lists = table.snapshots().iter().filter_map(|snapshot| snapshot.manifest_list.clone()).collect();
    let mut manifests = texts_in_all(files, lists, &["manifest_path"]).await?;
    manifests
        .extend(table.snapshots().iter().flat_map(|snapshot| snapshot.manifests.iter().flatten().cloned()));
    texts_in_all(files, manifests, &["data_file", "file_path"]).await
}

async fn texts_in_all(
    files: &FileSystems,
    locations: BTreeSet<String>,
    field: &'static [&str],
) -> Result<BTreeSet<String>> {
    let read = |location: String| async move {
        // A table that has lost a manifest must still be able to go.
        let Some(bytes) = if_found(files.place(&location)?.read(MAX_BYTES).await)? else {
            return Ok(Vec::new());
        };
        blocking(move || texts(&bytes, field)).await.map_err(|error| error.in_file(&location))
    };
    let (mut each, mut all) =
        (stream::iter(locations).map(read).buffer_unordered(CALLS_AT_ONCE), BTreeSet::new());
    while let Some(found) = each.try_next().await? {
        all.extend(found);
    }
    Ok(all)
}

/// The value of a nested `field` in each record of an Avro file.
fn texts(file: &[u8], field: &[&str]) -> Result<Vec<String>> {
    let mut found = Vec::new();
    for_each_record(file, |record| {
        match field.iter().try_fold(&record, |record, name| part(record, name)) {
            Some(Value::String(text)) => {
                found.push(text.clone());
                Ok(())
            }
            _ => Err(Error::corrupt(format!("an entry has no {}", field.join(".")))),
        }
    })?;
    Ok(found)
}
