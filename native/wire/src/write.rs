//! Write plans, and the summaries of written files.

use std::sync::Arc;

use icekeel_error::Result;
use icekeel_parquet_format::Codec;
use icekeel_parquet_write::{BloomFilter, Layout, Original};
use icekeel_storage::{FileAttributes, ForeignFiles, Location};
use icekeel_write::{BinaryForm, ColumnOptions, DataFile, Grouping, PartitionSource, WriteTask};
use prost::Message;

use crate::checks::{decode, each, positive, required};
use crate::proto;
use crate::scan::scan_task;
use crate::schema::field;
use crate::storage::{Storages, scratch};

pub fn write_task(plan: proto::WritePlan, bridge: Option<Arc<dyn ForeignFiles>>) -> Result<WriteTask> {
    let layout = required(plan.layout, "layout")?;
    let codec = match required(proto::Codec::try_from(layout.codec).ok(), "known codec")? {
        proto::Codec::Uncompressed => Codec::Uncompressed,
        proto::Codec::Snappy => Codec::Snappy,
        proto::Codec::Gzip => Codec::Gzip,
        proto::Codec::Brotli => Codec::Brotli,
        proto::Codec::Lz4 => Codec::Lz4,
        proto::Codec::Lz4Raw => Codec::Lz4Raw,
        proto::Codec::Zstd => Codec::Zstd,
    };
    positive(plan.columns.len() as u64, "columns")?;
    Ok(WriteTask {
        columns: each(plan.columns, field)?,
        options: plan
            .options
            .into_iter()
            .map(|(id, wanted)| Ok((id, options(wanted)?)))
            .collect::<Result<_>>()?,
        schema_json: plan.schema_json,
        layout: Layout {
            codec,
            compression_level: layout.compression_level,
            target_file_bytes: layout.target_file_bytes,
            row_group_bytes: positive(layout.row_group_bytes, "row group size")?,
            page_bytes: positive(layout.page_bytes, "page size")?,
            page_rows: positive(layout.page_rows, "page row limit")?,
            dictionary_bytes: layout.dictionary_bytes as usize,
            uses_dictionary: layout.uses_dictionary,
            counts_uncompressed: layout.counts_uncompressed,
            check_rows: (layout.min_check_rows as usize, layout.max_check_rows as usize),
        },
        partition_sources: each(plan.partition_sources, partition_source)?,
        is_clustered: plan.is_clustered,
        scratch: scratch(plan.scratch)?,
        original: plan.original.map(|message| original(message, bridge)).transpose()?,
    })
}

fn original(message: proto::Original, bridge: Option<Arc<dyn ForeignFiles>>) -> Result<Original> {
    let splits = scan_task(required(message.scan, "scan of an original")?, bridge)?.splits;
    let file = &required(splits.first(), "split of an original")?.file;
    Ok(Original {
        location: file.location.clone(),
        record_count: file.record_count,
        splits: splits.iter().map(|split| split.range.clone()).collect(),
        copied: message.copied_field_ids,
    })
}

fn options(options: proto::ColumnOptions) -> Result<ColumnOptions> {
    use proto::column_options::{BinaryForm as Form, Geography};
    let binary_form = match options.binary_form {
        Some(Form::FixedLength(length)) => Some(BinaryForm::Fixed(positive(length, "fixed length")?)),
        Some(Form::GeometryCrs(crs)) => Some(BinaryForm::Geometry { crs }),
        Some(Form::Geography(Geography { crs, algorithm })) => Some(BinaryForm::Geography { crs, algorithm }),
        None => None,
    };
    Ok(ColumnOptions {
        binary_form,
        uses_dictionary: options.uses_dictionary,
        omits_statistics: options.omits_statistics,
        bloom_filter: options
            .bloom_filter
            .map(|filter| BloomFilter { bytes: filter.bytes as usize, shrink_to: filter.shrink_to }),
    })
}

fn partition_source(source: proto::PartitionSource) -> Result<PartitionSource> {
    use proto::partition_source::Grouping as Wire;
    let grouping = match source.grouping {
        Some(Wire::Truncate(width)) => Grouping::Truncate(positive(width, "width")? as u32),
        Some(Wire::Bucket(count)) => Grouping::Bucket(positive(count, "bucket count")? as u32),
        Some(Wire::SpanMicros(micros)) => Grouping::Span(positive(micros, "time span")? as i64),
        None => Grouping::Value,
    };
    Ok(PartitionSource { field_id: source.field_id, grouping })
}

pub fn send_target(plan: &[u8]) -> Result<(Location, FileAttributes)> {
    let plan: proto::SendPlan = decode(plan)?;
    let proto::FileAttributes { replication, block_size, may_be_erasure_coded } =
        required(plan.attributes, "file attributes")?;
    Ok((
        Storages::new(plan.storage, None)?.locate(plan.location)?,
        FileAttributes { replication, block_size, may_be_erasure_coded },
    ))
}

pub fn file_summary(file: &DataFile) -> Vec<u8> {
    let columns = file.columns.iter().map(|(field_id, column)| {
        let (lower, upper) = column.bounds.clone().unzip();
        proto::ColumnStatistics {
            field_id: *field_id,
            size: column.size,
            nulls: column.nulls,
            nans: column.nans,
            lower,
            upper,
        }
    });
    let summary = proto::FileSummary {
        partition: file.partition,
        size: file.content.size(),
        memory_bytes: file.content.memory() as u64,
        rows: file.rows,
        split_offsets: file.split_offsets.clone(),
        columns: columns.collect(),
    };
    summary.encode_to_vec()
}
