//! What is to be computed, in Spark's terms.

use icekeel_model::{Literal, Type};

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
}

impl Call {
    /// Only a z-order makes a string that is longer than its operands. Its literals are the sizes of its parts.
    fn made_bytes(&self) -> usize {
        let size =
            |literal: &Literal| if let Literal::Integer(bytes) = literal { *bytes as usize } else { 0 };
        if self.function == "z_order" { 2 * self.literals.iter().map(size).sum::<usize>() } else { 0 }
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

    /// The most that evaluating it holds for each row, beside copies of the columns' strings.
    pub fn row_bytes(&self) -> usize {
        let own = if self.ty == Type::Boolean { 1 } else { VALUE_BYTES };
        own + match &self.node {
            Node::Literal(Literal::Binary(bytes)) => bytes.len(),
            Node::Column(_) | Node::Literal(_) => 0,
            Node::Call(call) => call.operands.iter().map(Self::row_bytes).sum::<usize>() + call.made_bytes(),
        }
    }

    /// The function and its operands.
    pub(crate) fn as_call(&self) -> Option<(&str, &[Self])> {
        match &self.node {
            Node::Call(call) => Some((&call.function, &call.operands)),
            _ => None,
        }
    }
}
