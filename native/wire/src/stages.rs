//! Expressions, and the stages that are made of them.

use icekeel_error::Result;
use icekeel_functions::{Call, Expression, Node, Overflow};
use icekeel_pipeline::{Aggregation, Buffer, Distribution, GroupLimit, Key, Numbering, Ordering, Partitions};
use icekeel_shuffle::Direction;

use crate::checks::{each, positive, required};
use crate::proto;
use crate::schema::{field, literal};
use crate::storage::scratch;

pub fn aggregation(message: proto::Aggregation) -> Result<Aggregation> {
    let proto::Aggregation { keys, inputs, buffers, columns } = message;
    let buffers = each(buffers, |proto::Buffer { accumulator, inputs: places, precision }| {
        let known =
            |place| required(Some(place as usize).filter(|&place| place < inputs.len()), "such input");
        Ok(Buffer { accumulator, inputs: each(places, known)?, precision: precision as u8 })
    })?;
    Ok(Aggregation {
        keys: each(keys, expression)?,
        inputs: each(inputs, expression)?,
        buffers,
        columns: each(columns, field)?,
    })
}

pub fn ordering(message: proto::Sort) -> Result<Ordering> {
    Ok(Ordering {
        limit: message.limit.map(|limit| group_limit(limit, message.keys.len())).transpose()?,
        columns: each(message.columns, field)?,
        keys: each(message.keys, key)?,
        scratch: scratch(message.scratch)?,
    })
}

fn group_limit(message: proto::GroupLimit, keys: usize) -> Result<GroupLimit> {
    let numbering = match message.numbering() {
        proto::group_limit::Numbering::RowNumber => Numbering::RowNumber,
        proto::group_limit::Numbering::Rank => Numbering::Rank,
        proto::group_limit::Numbering::DenseRank => Numbering::DenseRank,
    };
    let group_keys =
        required(Some(message.group_keys as usize).filter(|&count| count < keys), "key to rank by")?;
    Ok(GroupLimit { group_keys, numbering, ranks: positive(message.ranks, "rank")? as u64 })
}

pub fn distribution(proto::ToFrames { columns, keys, partitions }: proto::ToFrames) -> Result<Distribution> {
    let partitions = match required(partitions, "partitions")? {
        proto::to_frames::Partitions::Hashed(count) => {
            Partitions::Hashed(positive(count, "partitions")? as u32)
        }
        proto::to_frames::Partitions::RangeBounds(rows) => Partitions::Ranges(rows),
    };
    Ok(Distribution { columns: each(columns, field)?, keys: each(keys, key)?, partitions })
}

pub fn key(proto::Key { value, is_descending, has_nulls_first }: proto::Key) -> Result<Key> {
    Ok(Key {
        value: expression(required(value, "value for a key")?)?,
        direction: Direction { is_descending, has_nulls_first },
    })
}

pub fn expression(message: proto::Expression) -> Result<Expression> {
    let proto::Expression { result, path, function, operands, literals, overflow } = message;
    let mut literals = each(literals, literal)?;
    let node = if !path.is_empty() {
        Node::Column(path.into_iter().map(|index| index as usize).collect())
    } else if function.is_empty() {
        Node::Literal(required(literals.pop(), "value for a literal")?)
    } else {
        let overflow = match required(proto::Overflow::try_from(overflow).ok(), "known way to overflow")? {
            proto::Overflow::Lenient => Overflow::Lenient,
            proto::Overflow::Ansi => Overflow::Ansi,
            proto::Overflow::Try => Overflow::Try,
        };
        Node::Call(Call { function, operands: each(operands, expression)?, literals, overflow })
    };
    Ok(Expression { node, ty: field(required(result, "type for an expression")?)?.ty })
}
