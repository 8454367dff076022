//! What a registration builds its expression from.

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray};
use arrow::datatypes::{Field as ArrowField, Schema};
use datafusion_common::{Result, internal_err};
use datafusion_expr_common::operator::Operator;
use datafusion_physical_expr::PhysicalExprRef;
use datafusion_physical_expr::expressions::{BinaryExpr, CaseExpr, InListExpr};
use icekeel_model::{Literal, Type};

use crate::carrier::{carrier, constants};
use crate::expression::Call;
use crate::kernel::Kernel;
use crate::number::{Arithmetic, Number};
use crate::pattern::Pattern;
use crate::z_order::ZOrder;
use crate::{arithmetic, cast, pattern};

pub type Built = Result<PhysicalExprRef>;

pub struct CallSite<'a> {
    pub call: &'a Call,
    pub result: &'a Type,
    /// Those of `call`, compiled.
    pub operands: Vec<PhysicalExprRef>,
    /// What the operands read.
    pub columns: &'a [ArrowField],
}

impl CallSite<'_> {
    pub fn operands<const COUNT: usize>(&self) -> Result<[PhysicalExprRef; COUNT]> {
        let found = self.operands.clone().try_into();
        found.or_else(|_| internal_err!("{} takes {COUNT} operands", self.call.function))
    }

    /// Applies a function of ours to the operands' values, which are in their carriers and of one length.
    pub fn kernel<const COUNT: usize>(
        &self,
        apply: impl Fn([&ArrayRef; COUNT]) -> Result<ArrayRef> + Send + Sync + 'static,
    ) -> Built {
        Ok(Kernel::call(&self.call.function, self.operands()?, carrier(self.result), apply))
    }

    /// As `kernel`, for one operand or more.
    pub fn variadic(&self, apply: impl Fn(&[ArrayRef]) -> Result<ArrayRef> + Send + Sync + 'static) -> Built {
        if self.operands.is_empty() {
            return internal_err!("{} takes an operand", self.call.function);
        }
        Ok(Kernel::variadic(&self.call.function, self.operands.clone(), carrier(self.result), apply))
    }

    /// The literal at this place.
    pub fn text(&self, place: usize) -> Result<&[u8]> {
        match self.call.literals.get(place) {
            Some(Literal::Binary(bytes)) => Ok(bytes),
            _ => internal_err!("{} lacks a text", self.call.function),
        }
    }

    /// The literal at this place.
    pub fn integer(&self, place: usize) -> Result<i64> {
        match self.call.literals.get(place) {
            Some(&Literal::Integer(number)) => Ok(number),
            _ => internal_err!("{} lacks an integer", self.call.function),
        }
    }

    /// Arrow orders floats by their bits, so they are given one NaN and one zero first.
    pub fn comparable<const COUNT: usize>(&self) -> Result<[PhysicalExprRef; COUNT]> {
        let mut operands = self.operands()?;
        for (operand, source) in operands.iter_mut().zip(&self.call.operands) {
            if matches!(source.ty, Type::Float | Type::Double) {
                let normalise = |[values]: [&ArrayRef; 1]| Ok(cast::normalised(values));
                *operand = Kernel::call("normalise", [Arc::clone(operand)], carrier(&source.ty), normalise);
            }
        }
        Ok(operands)
    }

    pub fn numbers<const COUNT: usize>(&self) -> Result<[Number; COUNT]> {
        let numbers = self.call.operands.iter().map(|operand| Number::of(&operand.ty));
        let found = numbers.collect::<Result<Vec<_>>>()?.try_into();
        found.or_else(|_| internal_err!("{} takes {COUNT} numbers", self.call.function))
    }

    pub fn binary(&self, operator: Operator) -> Built {
        let [left, right] = self.comparable()?;
        Ok(Arc::new(BinaryExpr::new(left, operator, right)))
    }

    /// Joins any number of conditions, in their order, into a tree that is not deep.
    pub fn chain(&self, operator: Operator) -> Built {
        fn joined(conditions: &[PhysicalExprRef], operator: Operator) -> Built {
            match conditions.split_at(conditions.len() / 2) {
                ([], [only]) => Ok(Arc::clone(only)),
                ([], _) => internal_err!("{operator} takes a condition"),
                (left, right) => {
                    Ok(Arc::new(BinaryExpr::new(joined(left, operator)?, operator, joined(right, operator)?)))
                }
            }
        }
        joined(&self.operands, operator)
    }

    pub fn in_list(&self) -> Built {
        let [operand] = self.comparable()?;
        let list = constants(&Vec::from_iter(&self.call.literals), &self.call.operands[0].ty)?;
        let list = cast::normalised(&list);
        Ok(Arc::new(InListExpr::try_new_from_array(
            operand,
            list,
            false,
            &Schema::new(self.columns.to_vec()),
        )?))
    }

    /// The operands are conditions and values in turn, and last the value for the other rows.
    pub fn case(&self) -> Built {
        let (branches, [otherwise]) = self.operands.as_chunks() else {
            return internal_err!("a case lacks its last value");
        };
        let branches = branches.iter().map(|[when, then]| (Arc::clone(when), Arc::clone(then)));
        Ok(Arc::new(CaseExpr::try_new(None, branches.collect(), Some(Arc::clone(otherwise)))?))
    }

    /// The literals are the pattern's segments.
    pub fn like(&self, has_wildcards: bool) -> Built {
        let segments = self.call.literals.iter().map(|segment| match segment {
            Literal::Binary(bytes) => Ok(bytes.clone()),
            _ => internal_err!("a pattern is not text"),
        });
        let wanted = Pattern { segments: segments.collect::<Result<_>>()?, has_wildcards };
        self.kernel(move |[texts]| pattern::like(texts.as_binary_view(), &wanted))
    }

    pub fn arithmetic(&self, operator: Arithmetic) -> Built {
        let (operands, result, overflow) = (self.numbers()?, Number::of(self.result)?, self.call.overflow);
        self.kernel(move |values| arithmetic::apply(operator, values, operands, result, overflow))
    }

    fn integers(&self) -> Result<Vec<i32>> {
        let positive = |literal: &Literal| match *literal {
            Literal::Integer(number @ 1..=0x7fff_ffff) => Ok(number as i32),
            _ => internal_err!("{} takes positive integers", self.call.function),
        };
        self.call.literals.iter().map(positive).collect()
    }

    /// For a transform of one value, by the count or width that is the call's literal.
    pub fn transform(&self, apply: fn(&ArrayRef, &Type, i32) -> Result<ArrayRef>) -> Built {
        let (&[size], [operand]) = (&self.integers()?[..], &self.call.operands[..]) else {
            return internal_err!("{} takes a size and a value", self.call.function);
        };
        let ty = operand.ty.clone();
        self.kernel(move |[values]| apply(values, &ty, size))
    }

    /// The literals are the bytes of the key, and then those that each operand gives.
    pub fn z_order(&self) -> Built {
        let sizes = self.integers()?;
        let Some((&key_bytes, widths)) =
            sizes.split_first().filter(|_| sizes.len() == self.operands.len() + 1)
        else {
            return internal_err!("a z-order lacks its sizes");
        };
        let columns = self
            .call
            .operands
            .iter()
            .zip(widths)
            .map(|(operand, &width)| (operand.ty.clone(), width as usize));
        let order = ZOrder::new(columns.collect(), key_bytes as usize)?;
        self.variadic(move |values| order.keys(values))
    }

    pub fn cast(&self) -> Built {
        let ([from], to, overflow) = (self.numbers()?, Number::of(self.result)?, self.call.overflow);
        self.kernel(move |[values]| cast::apply(values, from, to, overflow))
    }
}
