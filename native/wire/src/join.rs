//! The stages of a join.

use icekeel_error::Result;
use icekeel_pipeline::{Holding, Joining, Matching, Side, Work};

use crate::checks::{each, positive, required};
use crate::proto;
use crate::proto::join::Kind;
use crate::schema::field;
use crate::stages::expression;
use crate::storage::scratch;

fn side(message: Option<proto::JoinSide>) -> Result<Side> {
    let proto::JoinSide { columns, keys } = required(message, "side of a join")?;
    positive(keys.len() as u64, "key to join by")?;
    let known = |key| required(Some(key as usize).filter(|&key| key < columns.len()), "such key");
    Ok(Side { keys: each(keys, known)?, columns: each(columns, field)? })
}

pub fn hold(message: proto::Hold) -> Result<Work> {
    Ok(Work::Hold(Holding {
        table: message.table,
        side: side(message.side)?,
        can_be_divided: message.can_be_divided,
    }))
}

pub fn divide(message: proto::Divide) -> Result<Work> {
    Ok(Work::Divide { side: side(message.side)?, level: message.level, scratch: scratch(message.scratch)? })
}

pub fn join(message: proto::Join) -> Result<Work> {
    let proto::Join { keeps_lone_probe_rows, keeps_lone_build_rows, .. } = message;
    let matching = match message.kind() {
        Kind::Pairs => Matching::Pairs { keeps_lone_probe_rows, keeps_lone_build_rows },
        Kind::Semi => Matching::Semi,
        Kind::Anti => Matching::Anti,
        Kind::NullAwareAnti => Matching::NullAwareAnti,
    };
    let places = |columns: Vec<u32>| columns.into_iter().map(|column| column as usize).collect();
    Ok(Work::Join(Joining {
        table: message.table,
        probe: side(message.probe)?,
        matching,
        condition: message.condition.map(expression).transpose()?,
        tested: places(message.tested),
        columns: places(message.columns),
    }))
}
