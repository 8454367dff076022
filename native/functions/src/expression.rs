//! What is to be computed, in Spark's terms.

use icekeel_model::{Literal, Type};

use crate::registry::function;

/// A wide decimal, or a view of a string.
const VALUE_BYTES: usize = 16;

pub struct Expression {
    pub node: Node,
    pub ty: Type,
}

pub enum Node {
    /// A column of the batch, and then a field of each struct on the way.
    Column(Vec<usize>),
    Literal(Literal),
    Call(Call),
}

pub struct Call {
    /// The name under which it is registered.
    pub function: String,
    pub operands: Vec<Expression>,
    /// Such as the list of an `IN`.
    pub literals: Vec<Literal>,
    pub overflow: Overflow,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Overflow {
    /// An integer wraps. A decimal that does not fit is null, as is a division by zero.
    Lenient,
    /// Each of those is an error.
    Ansi,
    /// Each of those is null.
    Try,
}

/// A bound on some strings of one row: so many copies of the row's columns, and so many bytes more.
#[derive(Clone, Copy, Default)]
pub struct Size {
    pub copies: usize,
    pub bytes: usize,
}

impl Size {
    /// Far more than any task is given, and far from overflowing.
    const MOST: Self = Self { copies: 1 << 20, bytes: 1 << 36 };

    pub fn total(sizes: impl IntoIterator<Item = Self>) -> Self {
        sizes.into_iter().fold(Self::default(), |sum, size| sum.grown(1, size))
    }

    pub fn most(sizes: impl IntoIterator<Item = Self>) -> Self {
        let larger = |most: Self, size: Self| Self {
            copies: most.copies.max(size.copies),
            bytes: most.bytes.max(size.bytes),
        };
        sizes.into_iter().fold(Self::default(), larger)
    }

    fn grown(self, times: usize, more: Self) -> Self {
        Self {
            copies: self.copies.saturating_mul(times).saturating_add(more.copies).min(Self::MOST.copies),
            bytes: self.bytes.saturating_mul(times).saturating_add(more.bytes).min(Self::MOST.bytes),
        }
    }
}

impl Call {
    fn growth(&self) -> (usize, usize) {
        function(&self.function).map_or((1, 0), |function| (function.growth)(self))
    }

    /// The length of the text at this place among the literals, or the integer there.
    pub(crate) fn literal_size(&self, place: usize) -> usize {
        match self.literals.get(place) {
            Some(Literal::Binary(bytes)) => bytes.len(),
            Some(&Literal::Integer(number)) => number.max(0) as usize,
            _ => 0,
        }
    }
}

impl Expression {
    pub fn column(index: usize, ty: Type) -> Self {
        Self { node: Node::Column(vec![index]), ty }
    }

    pub fn literal(value: Literal, ty: Type) -> Self {
        Self { node: Node::Literal(value), ty }
    }

    pub fn call(function: &str, operands: Vec<Self>, overflow: Overflow, ty: Type) -> Self {
        Self {
            node: Node::Call(Call { function: function.into(), operands, literals: Vec::new(), overflow }),
            ty,
        }
    }

    /// Of its value, which is nothing for a number.
    pub fn size(&self) -> Size {
        match &self.node {
            _ if self.ty == Type::Boolean || self.ty.to_arrow().is_primitive() => Size::default(),
            Node::Column(_) => Size { copies: 1, bytes: 0 },
            Node::Literal(Literal::Binary(bytes)) => Size { copies: 0, bytes: bytes.len() },
            Node::Literal(_) => Size::default(),
            Node::Call(call) => {
                let (times, bytes) = call.growth();
                Size::total(call.operands.iter().map(Self::size)).grown(times, Size { copies: 0, bytes })
            }
        }
    }

    /// What its value holds, beside the columns. New strings lie in a buffer that doubles.
    fn result(&self) -> Size {
        let own = Size { copies: 0, bytes: if self.ty == Type::Boolean { 1 } else { VALUE_BYTES } };
        match &self.node {
            Node::Column(_) => own,
            Node::Literal(_) => self.size().grown(1, own),
            Node::Call(_) => self.size().grown(2, own),
        }
    }

    /// The most that evaluating it holds: its value, its operands' values, and what one of them holds meanwhile.
    pub fn held(&self) -> Size {
        let operands = self.as_call().map_or(&[][..], |(_, operands)| operands);
        let meanwhile =
            Size::most(operands.iter().filter(|operand| operand.as_call().is_some()).map(Self::held));
        Size::total(operands.iter().map(Self::result).chain([self.result(), meanwhile]))
    }

    /// The function and its operands.
    pub(crate) fn as_call(&self) -> Option<(&str, &[Self])> {
        match &self.node {
            Node::Call(call) => Some((&call.function, &call.operands)),
            _ => None,
        }
    }
}
