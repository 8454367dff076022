//! `ls` and `describe`.

use std::io::Write;

use chrono::DateTime;
use icekeel_hadoop_tables::Warehouse;
use icekeel_table::{Column, Content, Moment, Table};
use indicatif::HumanBytes;

use crate::Outcome;
use crate::arguments::levels;
use crate::output::printable;

pub async fn list(warehouse: &Warehouse, namespace: Option<&str>, out: &mut impl Write) -> Outcome {
    let parent = namespace.map(levels).unwrap_or_default();
    let listing = warehouse.list(&parent).await?;
    let quoted = |level: &String| if level.contains('.') { format!("\"{level}\"") } else { level.clone() };
    for (kind, names) in [("namespace", listing.namespaces), ("table", listing.tables)] {
        for name in &names {
            let full: Vec<String> = parent.iter().chain([name]).map(quoted).collect();
            writeln!(out, "{kind:<9}  {}", printable(&full.join(".")))?;
        }
    }
    Ok(())
}

pub async fn describe(warehouse: &Warehouse, name: &str, out: &mut impl Write) -> Outcome {
    let table = Table::load(warehouse, &levels(name), &Moment::Now).await?;
    let metadata = &table.metadata;
    let mut lines = vec![
        format!("Location: {}", metadata.location),
        format!("Metadata: {}", table.metadata_location),
        format!("Format:   v{}", metadata.format_version),
    ];

    let (mut data, mut deletes) = ([0; 3], [0; 3]);
    for file in table.all_files().await? {
        let total = if matches!(file.content, Content::Data) { &mut data } else { &mut deletes };
        *total = [total[0] + 1, total[1] + file.rows, total[2] + file.stored_bytes()];
    }
    for (title, [files, rows, bytes]) in [("Data:    ", data), ("Deletes: ", deletes)] {
        lines.push(format!("{title} {files} files, {rows} rows, {}", HumanBytes(bytes)));
    }

    lines.extend([String::new(), "Schema".into()]);
    lines.extend(table.columns().iter().map(|column| format!("  {}", column.text())));

    lines.extend([String::new(), "Partitioning".into()]);
    let parts = metadata.specs.get(&metadata.default_spec_id).map_or(&[][..], |spec| &spec.fields);
    lines.extend(parts.iter().map(|part| {
        let source = part.source.as_ref().and_then(|source| dotted_name(table.columns(), source.id));
        format!(
            "  {}: {}({})",
            part.result.name,
            part.transform_name,
            source.unwrap_or("a dropped column".into())
        )
    }));
    lines.extend(parts.is_empty().then(|| "  none".into()));

    lines.extend([String::new(), "Snapshots".into()]);
    lines.extend(metadata.snapshots.is_empty().then(|| "  none".into()));
    for snapshot in &metadata.snapshots {
        let (id, time) = (
            snapshot.snapshot_id,
            DateTime::from_timestamp_millis(snapshot.timestamp_ms).unwrap_or_default(),
        );
        let mut marks: Vec<String> = (metadata.references.iter())
            .filter(|(name, reference)| reference.snapshot_id == id && *name != "main")
            .map(|(name, reference)| format!(" ({} {name})", reference.kind))
            .chain((metadata.current_snapshot_id == Some(id)).then(|| " (current)".into()))
            .collect();
        marks.sort();
        let (time, operation) =
            (time.format("%Y-%m-%d %H:%M:%S UTC"), snapshot.operation().unwrap_or_default());
        lines.push(format!("  {id:>19}  {time}  {operation}{}", marks.concat()));
    }
    Ok(lines.iter().try_for_each(|line| writeln!(out, "{}", printable(line)))?)
}

fn dotted_name(columns: &[Column], id: i32) -> Option<String> {
    Some(
        Column::path_to(columns, id)?.iter().map(|column| column.name.as_str()).collect::<Vec<_>>().join("."),
    )
}
