//! Write plans, and the summaries of written files.

use icekeel_error::Result;
use icekeel_format::Codec;
use icekeel_storage::{FileAttributes, Location};
use icekeel_write::{DataFile, Layout, WriteTask};
use prost::Message;

use crate::schema::field;
use crate::storage::Storages;
use crate::{decode, each, positive, required, wire};

pub fn write_task(plan: &[u8]) -> Result<WriteTask> {
    let plan: wire::WritePlan = decode(plan)?;
    let layout = required(plan.layout, "layout")?;
    let codec = match required(wire::Codec::try_from(layout.codec).ok(), "known codec")? {
        wire::Codec::Uncompressed => Codec::Uncompressed,
        wire::Codec::Snappy => Codec::Snappy,
        wire::Codec::Gzip => Codec::Gzip,
        wire::Codec::Brotli => Codec::Brotli,
        wire::Codec::Lz4 => Codec::Lz4,
        wire::Codec::Lz4Raw => Codec::Lz4Raw,
        wire::Codec::Zstd => Codec::Zstd,
    };
    positive(plan.columns.len() as u64, "columns")?;
    Ok(WriteTask {
        columns: each(plan.columns, field)?,
        schema_json: plan.schema_json,
        layout: Layout {
            codec,
            compression_level: layout.compression_level,
            target_file_bytes: layout.target_file_bytes,
            row_group_bytes: positive(layout.row_group_bytes, "row group size")?,
            page_bytes: positive(layout.page_bytes, "page size")?,
            page_rows: positive(layout.page_rows, "page row limit")?,
            dictionary_bytes: layout.dictionary_bytes as usize,
        },
        memory_bytes: positive(plan.memory_bytes, "memory bound")?,
        spill_directory: plan.spill_directory.into(),
    })
}

pub fn send_target(plan: &[u8]) -> Result<(Location, FileAttributes)> {
    let plan: wire::SendPlan = decode(plan)?;
    let wire::FileAttributes { mode, replication, block_size } =
        required(plan.attributes, "file attributes")?;
    Ok((
        Storages::new(plan.storage)?.locate(plan.location)?,
        FileAttributes { mode, replication, block_size },
    ))
}

pub fn file_summary(file: &DataFile) -> Vec<u8> {
    let columns = file.columns.iter().map(|column| {
        let (lower, upper) = column.bounds.clone().unzip();
        wire::ColumnStatistics {
            field_id: column.field_id,
            size: column.size,
            nulls: column.nulls,
            nans: column.nans,
            lower,
            upper,
        }
    });
    let summary = wire::FileSummary {
        partition: file.partition,
        size: file.content.size(),
        rows: file.rows,
        split_offsets: file.split_offsets.clone(),
        columns: columns.collect(),
    };
    summary.encode_to_vec()
}
