//! Turns an expression into DataFusion's, and evaluates it.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, BooleanArray, RecordBatch, RecordBatchOptions};
use arrow::buffer::{BooleanBuffer, NullBuffer};
use arrow::datatypes::{DataType, Field as ArrowField, Schema, SchemaRef};
use datafusion_common::{Result, ScalarValue, internal_err};
use datafusion_physical_expr::PhysicalExprRef;
use datafusion_physical_expr::expressions::{Column, lit};
use icekeel_model::Type;

use crate::call_site::CallSite;
use crate::carrier::{carrier, carry, constants};
use crate::expression::{Expression, Node};
use crate::registry::function;

pub struct Compiled {
    expr: PhysicalExprRef,
    /// The columns and nested fields that `expr` takes, in the order of `schema`.
    paths: Vec<Vec<usize>>,
    schema: SchemaRef,
    /// Whether computing a row costs less than picking it out.
    pub(crate) is_cheap: bool,
}

impl Compiled {
    pub fn new(expression: &Expression) -> Result<Self> {
        let mut compiler = Compiler::default();
        let (is_cheap, expr) = (only_compares_numbers(expression), compiler.compile(expression)?);
        Ok(Self { expr, paths: compiler.paths, schema: Arc::new(Schema::new(compiler.fields)), is_cheap })
    }

    pub fn columns(&self) -> impl Iterator<Item = usize> {
        self.paths.iter().map(|path| path[0])
    }

    /// Rows outside `selection` are not looked at. `column` takes an index into the batch's columns.
    pub fn evaluate<'a>(
        &self,
        column: impl Fn(usize) -> &'a ArrayRef,
        rows: usize,
        selection: Option<&BooleanBuffer>,
    ) -> Result<ArrayRef> {
        let leaves = self.paths.iter().zip(self.schema.fields()).map(|(path, field)| {
            let mut values = column(path[0]);
            let mut nulls = values.logical_nulls();
            for &child in &path[1..] {
                values = values.as_struct().column(child);
                nulls = NullBuffer::union(nulls.as_ref(), values.logical_nulls().as_ref());
            }
            carry(
                values,
                if field.data_type().is_nested() { values.data_type() } else { field.data_type() },
                nulls,
            )
        });
        let leaves: Vec<_> = leaves.collect::<Result<_>>()?;
        let options = RecordBatchOptions::new().with_row_count(Some(rows));
        let batch = RecordBatch::try_new_with_options(self.schema_of(&leaves), leaves, &options)?;
        match selection {
            Some(selection) => {
                self.expr.evaluate_selection(&batch, &BooleanArray::new(selection.clone(), None))
            }
            None => self.expr.evaluate(&batch),
        }?
        .into_array(rows)
    }

    /// The names inside a nested type differ with the batch's source.
    fn schema_of(&self, leaves: &[ArrayRef]) -> SchemaRef {
        if !leaves.iter().any(|leaf| leaf.data_type().is_nested()) {
            return Arc::clone(&self.schema);
        }
        let fields = self.schema.fields().iter().zip(leaves);
        let fields =
            fields.map(|(field, leaf)| ArrowField::new(field.name(), leaf.data_type().clone(), true));
        Arc::new(Schema::new(Vec::from_iter(fields)))
    }
}

fn only_compares_numbers(expression: &Expression) -> bool {
    match expression.as_call() {
        None => matches!(carrier(&expression.ty), DataType::Int32 | DataType::Int64),
        Some((name, operands)) => {
            function(name).is_ok_and(|function| function.is_cheap)
                && operands.iter().all(only_compares_numbers)
        }
    }
}

#[derive(Default)]
struct Compiler {
    paths: Vec<Vec<usize>>,
    fields: Vec<ArrowField>,
}

impl Compiler {
    fn compile(&mut self, Expression { node, ty }: &Expression) -> Result<PhysicalExprRef> {
        match node {
            Node::Column(path) if path.is_empty() => internal_err!("a column has no path"),
            Node::Column(path) => Ok(self.column(path, ty)),
            Node::Literal(value) => Ok(lit(ScalarValue::try_from_array(&constants(&[value], ty)?, 0)?)),
            Node::Call(call) => {
                let operands =
                    call.operands.iter().map(|operand| self.compile(operand)).collect::<Result<_>>()?;
                (function(&call.function)?.build)(&CallSite {
                    call,
                    result: ty,
                    operands,
                    columns: &self.fields,
                })
            }
        }
    }

    fn column(&mut self, path: &[usize], ty: &Type) -> PhysicalExprRef {
        // A list is carried in one way for a test for null, and in another for a function.
        let mut known = self.paths.iter().zip(&self.fields);
        let index = known
            .position(|(known, field)| known == path && *field.data_type() == carrier(ty))
            .unwrap_or_else(|| {
                self.fields.push(ArrowField::new(format!("c{}", self.paths.len()), carrier(ty), true));
                self.paths.push(path.to_vec());
                self.paths.len() - 1
            });
        Arc::new(Column::new(self.fields[index].name(), index))
    }
}
