//! Scan plans.

use std::sync::Arc;

use icekeel_error::Result;
use icekeel_model::Literal;
use icekeel_pipeline::Ranking;
use icekeel_scan::{
    Comparison, DeleteContent, DeleteFile, Handling, Limits, MappedField, Predicate, ScanTask, Split,
    StoredFile, Top,
};
use icekeel_storage::ForeignFiles;

use crate::checks::{each, invalid, positive, required};
use crate::proto;
use crate::proto::delete_file::Content;
use crate::proto::predicate::Op as WireOp;
use crate::schema::{field, literal};
use crate::stages::key;
use crate::storage::Storages;

pub fn scan_task(plan: proto::ScanPlan, bridge: Option<Arc<dyn ForeignFiles>>) -> Result<ScanTask> {
    let storages = Storages::new(plan.storage, bridge)?;
    let limits = required(plan.limits, "limits")?;
    let predicates = each(plan.predicates, predicate)?;
    let delete_files = each(plan.delete_files, |file| delete_file(file, &storages))?;
    let index = |index: u32, count: usize| {
        required(Some(index as usize).filter(|&index| index < count), "such index")
    };
    let splits = each(plan.splits, |split| {
        Ok(Split {
            file: stored_file(split.file, &storages)?,
            range: split.start..split.start.saturating_add(split.length),
            constants: split
                .constants
                .into_iter()
                .map(|(id, value)| Ok((id, literal(value)?)))
                .collect::<Result<_>>()?,
            deletes: each(split.deletes, |delete| index(delete, delete_files.len()))?,
            predicate: index(split.predicate, predicates.len())?,
        })
    })?;
    let top = |proto::Top { keys, rows }| -> Result<_> {
        Ok(Top::new(Box::new(Ranking::new(&each(keys, key)?)?), positive(rows, "limit")?, &plan.scan_id))
    };
    Ok(ScanTask {
        top: plan.top.map(top).transpose()?,
        scan_id: plan.scan_id,
        limits: Limits {
            batch_rows: positive(limits.batch_rows, "batch length")?,
            batch_bytes: limits.batch_bytes,
            prefetch_bytes: limits.prefetch_bytes,
            files_ahead: limits.files_ahead as usize,
            delete_cache_bytes: limits.delete_cache_bytes as usize,
            handling: Handling::ONE_COPY,
        },
        columns: each(plan.columns, field)?,
        name_mapping: plan.name_mapping.map(|mapping| mapped_fields(mapping.fields)),
        checks_sizes: plan.checks_sizes,
        predicates,
        delete_files,
        splits,
        skips_pages: plan.skips_pages,
        filter: None,
    })
}

fn stored_file(file: Option<proto::StoredFile>, storages: &Storages) -> Result<StoredFile> {
    let file = required(file, "file")?;
    Ok(StoredFile {
        location: storages.locate(file.location)?,
        size: file.size,
        record_count: file.record_count,
    })
}

fn delete_file(delete: proto::DeleteFile, storages: &Storages) -> Result<DeleteFile> {
    let content = match required(delete.content, "kind of delete")? {
        Content::DeletionVector(blob) => {
            DeleteContent::DeletionVector(blob.offset..blob.offset.saturating_add(blob.length))
        }
        Content::PositionFile(_) => DeleteContent::PositionFile,
        Content::Positions(read) => DeleteContent::Positions(read.positions),
        Content::Equality(equality) => {
            let width = positive(equality.keys.len() as u64, "equality key")?;
            let row = |row| match literal(row)? {
                Literal::Tuple(values) if values.len() == width => Ok(values),
                _ => Err(invalid("a deleted row does not match its keys")),
            };
            let rows = equality.rows.map(|rows| each(rows.values, row)).transpose()?;
            DeleteContent::Equality { keys: each(equality.keys, field)?, rows }
        }
    };
    Ok(DeleteFile { file: stored_file(delete.file, storages)?, content })
}

fn mapped_fields(fields: Vec<proto::MappedField>) -> Vec<MappedField> {
    let convert = |field: proto::MappedField| MappedField {
        id: field.id,
        names: field.names,
        children: mapped_fields(field.children),
    };
    fields.into_iter().map(convert).collect()
}

fn predicate(predicate: proto::Predicate) -> Result<Predicate> {
    let op = match predicate.op() {
        WireOp::Unknown => return Ok(Predicate::Unknown),
        WireOp::And => return each(predicate.operands, self::predicate).map(Predicate::And),
        WireOp::Or => return each(predicate.operands, self::predicate).map(Predicate::Or),
        WireOp::IsNull => Comparison::IsNull,
        WireOp::NotNull => Comparison::NotNull,
        WireOp::Lt => Comparison::Lt,
        WireOp::LtEq => Comparison::LtEq,
        WireOp::Gt => Comparison::Gt,
        WireOp::GtEq => Comparison::GtEq,
        WireOp::In => Comparison::In,
        WireOp::StartsWith => Comparison::StartsWith,
    };
    Ok(Predicate::Leaf { field_id: predicate.field_id, op, literals: each(predicate.literals, literal)? })
}
