//! Folds a long chain of ANDs or ORs into a shallow tree. DataFusion walks all that is under each operator, so
//! the time to plan a chain grows with the square of its length.

use std::ops::ControlFlow;

use datafusion::sql::sqlparser::ast::{BinaryOperator, Expr, Statement, Value, VisitMut, VisitorMut};

/// A chain of up to this many operands stays as it was written.
const SHORT: usize = 32;

pub fn balance_chains(query: &mut Statement) {
    let _: ControlFlow<()> = query.visit(&mut Chains);
}

struct Chains;

impl VisitorMut for Chains {
    type Break = ();

    fn pre_visit_expr(&mut self, expression: &mut Expr) -> ControlFlow<()> {
        if let Expr::BinaryOp { op: joint @ (BinaryOperator::And | BinaryOperator::Or), .. } = expression {
            let joint = joint.clone();
            *expression =
                joined(operands(std::mem::replace(expression, Expr::value(Value::Null)), &joint), &joint);
        }
        ControlFlow::Continue(())
    }
}

/// In their order. The parser nests a chain to the left.
fn operands(mut chain: Expr, joint: &BinaryOperator) -> Vec<Expr> {
    let mut later = Vec::new();
    loop {
        match chain {
            Expr::BinaryOp { left, op, right } if op == *joint => {
                later.push(*right);
                chain = *left;
            }
            first => return [first].into_iter().chain(later.into_iter().rev()).collect(),
        }
    }
}

fn joined(mut operands: Vec<Expr>, joint: &BinaryOperator) -> Expr {
    let join =
        |left, right| Expr::BinaryOp { left: Box::new(left), op: joint.clone(), right: Box::new(right) };
    if operands.len() <= SHORT {
        return operands.into_iter().reduce(join).expect("a chain has operands");
    }
    let later = operands.split_off(operands.len() / 2);
    join(joined(operands, joint), joined(later, joint))
}
