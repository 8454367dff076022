//! A number with only a point is a decimal, and one with an exponent is a double.

use std::collections::HashSet;
use std::ops::ControlFlow;

use datafusion::sql::sqlparser::ast::{
    CastKind, DataType, Expr, Query, SetExpr, Statement, TypedString, Value, ValueWithSpan, VisitMut,
    VisitorMut,
};

pub fn read_exponents_as_doubles(query: &mut Statement) {
    let _: ControlFlow<()> = query.visit(&mut Exponents);
}

struct Exponents;

impl VisitorMut for Exponents {
    type Break = ();

    fn post_visit_expr(&mut self, expression: &mut Expr) -> ControlFlow<()> {
        if let Expr::Value(ValueWithSpan { value: Value::Number(digits, _), .. }) = expression
            && digits.contains(['e', 'E'])
        {
            let value = Value::SingleQuotedString(digits.clone()).into();
            *expression = Expr::TypedString(TypedString {
                data_type: DataType::DoublePrecision,
                value,
                uses_odbc_syntax: false,
            });
        }
        ControlFlow::Continue(())
    }

    /// The columns of `VALUES` get their types while the query is read, and a decimal would win.
    fn post_visit_query(&mut self, query: &mut Query) -> ControlFlow<()> {
        if let SetExpr::Values(values) = &mut *query.body {
            let cells = values.rows.iter().flat_map(|row| row.iter().enumerate());
            let doubles: HashSet<usize> =
                cells.filter(|(_, cell)| is_double(cell)).map(|(column, _)| column).collect();
            let cells = values.rows.iter_mut().flat_map(|row| row.iter_mut().enumerate());
            for (_, cell) in cells.filter(|(column, _)| doubles.contains(column)) {
                let expr = Box::new(cell.clone());
                *cell = Expr::Cast {
                    kind: CastKind::Cast,
                    expr,
                    data_type: DataType::DoublePrecision,
                    array: false,
                    format: None,
                };
            }
        }
        ControlFlow::Continue(())
    }
}

fn is_double(cell: &Expr) -> bool {
    match cell {
        Expr::UnaryOp { expr, .. } | Expr::Nested(expr) => is_double(expr),
        Expr::TypedString(TypedString { data_type, .. }) | Expr::Cast { data_type, .. } => {
            matches!(data_type, DataType::DoublePrecision | DataType::Double(_))
        }
        _ => false,
    }
}
