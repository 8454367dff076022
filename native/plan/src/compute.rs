//! Filters and aggregates.

use icekeel_compute::{
    Aggregation, Arithmetic, Buffer, Comparison, Computation, Expr, Node, Overflow, Pattern,
};
use icekeel_error::Result;
use icekeel_model::Literal;

use crate::schema::{field, literal};
use crate::wire::buffer::Kind;
use crate::wire::expression::Op;
use crate::{each, invalid, required, wire};

pub fn computation(computation: wire::Computation, memory_bytes: usize) -> Result<Computation> {
    let aggregation = computation.aggregation.map(|wire::Aggregation { keys, inputs, buffers }| {
        let buffers = each(buffers, |found| buffer(found, inputs.len()))?;
        Result::<_>::Ok(Aggregation {
            keys: each(keys, expr)?,
            inputs: each(inputs, expr)?,
            buffers,
            memory_bytes,
        })
    });
    Ok(Computation { conjuncts: each(computation.conjuncts, expr)?, aggregation: aggregation.transpose()? })
}

fn buffer(buffer: wire::Buffer, inputs: usize) -> Result<(Buffer, usize)> {
    let sum = |overflow, starts_at_zero| Buffer::Sum { overflow, starts_at_zero };
    let precision = buffer.precision as u8;
    let kind = match buffer.kind() {
        Kind::Count => Buffer::Count,
        Kind::IsEmpty => Buffer::IsEmpty,
        Kind::Sum => sum(Overflow::Lenient, false),
        Kind::AnsiSum => sum(Overflow::Ansi, false),
        Kind::SumFromZero => sum(Overflow::Lenient, true),
        Kind::DecimalSum => Buffer::DecimalSum { precision, stays_null: false },
        Kind::HashedDecimalSum => Buffer::DecimalSum { precision, stays_null: true },
        Kind::Min => Buffer::Min,
        Kind::Max => Buffer::Max,
    };
    Ok((kind, required(Some(buffer.input as usize).filter(|&input| input < inputs), "such input")?))
}

fn expr(expression: wire::Expression) -> Result<Expr> {
    let (op, overflow) =
        (expression.op(), if expression.is_ansi { Overflow::Ansi } else { Overflow::Lenient });
    let mut literals = each(expression.literals, literal)?;
    let node = match op {
        Op::Literal => Node::Literal(required(literals.pop(), "value for a literal")?),
        Op::Column => Node::Column(expression.path.iter().map(|&index| index as usize).collect()),
        Op::Equal => Node::Compare(Comparison::Equal),
        Op::NullSafeEqual => Node::Compare(Comparison::NullSafeEqual),
        Op::Less => Node::Compare(Comparison::Less),
        Op::LessOrEqual => Node::Compare(Comparison::LessOrEqual),
        Op::Greater => Node::Compare(Comparison::Greater),
        Op::GreaterOrEqual => Node::Compare(Comparison::GreaterOrEqual),
        Op::In => Node::In(literals),
        Op::And => Node::And,
        Op::Or => Node::Or,
        Op::Not => Node::Not,
        Op::IsNull => Node::IsNull,
        Op::Case => Node::Case,
        Op::Like | Op::LikeWithWildcards => {
            let segments = each(literals, |segment| match segment {
                Literal::Binary(bytes) => Ok(bytes),
                _ => Err(invalid("a pattern is not text")),
            })?;
            Node::Like(Pattern { segments, has_wildcards: op == Op::LikeWithWildcards })
        }
        Op::Length => Node::Length,
        Op::Add => Node::Arithmetic(Arithmetic::Add, overflow),
        Op::Subtract => Node::Arithmetic(Arithmetic::Subtract, overflow),
        Op::Multiply => Node::Arithmetic(Arithmetic::Multiply, overflow),
        Op::Divide => Node::Arithmetic(Arithmetic::Divide, overflow),
        Op::Remainder => Node::Arithmetic(Arithmetic::Remainder, overflow),
        Op::Cast => Node::Cast(overflow),
        Op::Unscaled => Node::Unscaled,
        Op::Normalise => Node::Normalise,
    };
    let ty = field(required(expression.result, "type for an expression")?)?.ty;
    Ok(Expr { node, ty, operands: each(expression.operands, expr)? })
}
