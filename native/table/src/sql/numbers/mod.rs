//! Gives numbers Spark's rules where DataFusion's would drop a row or wrap around.

mod expressions;
mod kernel;
mod literals;

use std::mem::take;
use std::sync::Arc;

use datafusion::arrow::datatypes::DataType;
use datafusion::common::tree_node::{Transformed, TreeNode, TreeNodeRecursion};
use datafusion::common::{Column, DFSchema, plan_err};
use datafusion::config::ConfigOptions;
use datafusion::error::Result;
use datafusion::logical_expr::expr_rewriter::NamePreserver;
use datafusion::logical_expr::utils::merge_schema;
use datafusion::logical_expr::{Distinct, Expr, ExprSchemable, Filter, LogicalPlan, Projection, Union};
use datafusion::optimizer::AnalyzerRule;
use datafusion::optimizer::analyzer::type_coercion::TypeCoercion;

use self::expressions::{as_double, canonical, comparing, guard_aggregate, meet_as_doubles};
use self::kernel::{CANONICAL, Kernel};
pub use self::literals::read_exponents_as_doubles;

/// Stands in for DataFusion's coercion of types, which it ends with.
#[derive(Debug)]
pub struct SparkNumbers;

impl AnalyzerRule for SparkNumbers {
    fn name(&self) -> &str {
        "spark_numbers"
    }

    fn analyze(&self, plan: LogicalPlan, config: &ConfigOptions) -> Result<LogicalPlan> {
        let plan = plan.transform_up_with_subqueries(|node| rewrite(node).map(Transformed::yes))?.data;
        let written = roundings(&plan)?;
        let coerced = TypeCoercion::new().analyze(plan, config)?;
        if roundings(&coerced)? > written {
            return plan_err!("a float would be rounded to a decimal here: cast the decimal to double");
        }
        Ok(coerced)
    }
}

fn input_schema(node: &LogicalPlan) -> DFSchema {
    merge_schema(&node.inputs())
}

/// The rest of the plan finds an expression by its name.
fn keeping_name(
    expression: Expr,
    names: &NamePreserver,
    change: &dyn Fn(Expr) -> Result<Expr>,
) -> Result<Expr> {
    if let Expr::GroupingSet(_) = expression {
        return Ok(expression
            .map_children(|key| keeping_name(key, names, change).map(Transformed::yes))?
            .data);
    }
    let name = names.save(&expression);
    Ok(name.restore(change(expression.unalias())?))
}

fn rewrite(node: LogicalPlan) -> Result<LogicalPlan> {
    let (schema, names) = (input_schema(&node), NamePreserver::new(&node));
    let change_all = |all: &mut [Expr], change: fn(Expr, &DFSchema) -> Result<Expr>| -> Result<()> {
        for each in all {
            *each = keeping_name(take(each), &names, &|expression| change(expression, &schema))?;
        }
        Ok(())
    };
    let rewrite_parts = |whole: Expr| {
        Ok(whole.transform_up(|part| expressions::rewrite(part, &schema).map(Transformed::yes))?.data)
    };
    let rewritten =
        node.map_expressions(|whole| keeping_name(whole, &names, &rewrite_parts).map(Transformed::yes))?;
    match rewritten.data.recompute_schema()? {
        LogicalPlan::Aggregate(mut aggregate) => {
            change_all(&mut aggregate.group_expr, canonical)?;
            change_all(&mut aggregate.aggr_expr, guard_aggregate)?;
            keeping_types(LogicalPlan::Aggregate(aggregate))
        }
        LogicalPlan::Window(mut window) => {
            change_all(&mut window.window_expr, guard_aggregate)?;
            keeping_types(LogicalPlan::Window(window))
        }
        sort @ LogicalPlan::Sort(_) => {
            Ok(sort.map_expressions(|key| canonical(key, &schema).map(Transformed::yes))?.data)
        }
        LogicalPlan::Filter(filter) if filter.predicate.contains_outer() => {
            with_bare_columns(filter, &schema)
        }
        LogicalPlan::Join(mut join) => {
            for (left, right) in &mut join.on {
                let types = [left.get_type(join.left.schema())?, right.get_type(join.right.schema())?];
                let comparable = comparing(&types);
                (*left, *right) = (comparable(take(left), &types[0]), comparable(take(right), &types[1]));
            }
            Ok(LogicalPlan::Join(join))
        }
        LogicalPlan::Union(union) => blend_inputs(union),
        LogicalPlan::Distinct(Distinct::All(input)) => {
            let keys = project(input, |_, column| canonical(column, &schema))?;
            Ok(LogicalPlan::Distinct(Distinct::All(keys)))
        }
        other => Ok(other),
    }
}

/// Changes columns, which `change` gets with their positions, and keeps their names.
fn project(
    input: Arc<LogicalPlan>,
    change: impl Fn(usize, Expr) -> Result<Expr>,
) -> Result<Arc<LogicalPlan>> {
    let column = |(position, column): (usize, Column)| {
        Ok(match change(position, Expr::Column(column.clone()))? {
            same @ Expr::Column(_) => same,
            changed => changed.alias_qualified(column.relation, column.name),
        })
    };
    let columns: Vec<Expr> =
        input.schema().columns().into_iter().enumerate().map(column).collect::<Result<_>>()?;
    if columns.iter().all(|column| matches!(column, Expr::Column(_))) {
        return Ok(input);
    }
    Ok(Arc::new(LogicalPlan::Projection(Projection::try_new(columns, input)?)))
}

/// Gives a node whose aggregates were changed the types that its schema still shows.
fn keeping_types(node: LogicalPlan) -> Result<LogicalPlan> {
    let (promised, node) = (Arc::clone(node.schema()), node.recompute_schema()?);
    let found = Arc::clone(node.schema());
    let restored = project(Arc::new(node), |position, column| {
        let (promised, found) = (promised.field(position).data_type(), found.field(position).data_type());
        Ok(if promised == found { column } else { Kernel::Restored(promised.clone()).of([column]) })
    });
    restored.map(Arc::unwrap_or_clone)
}

/// DataFusion can join a subquery to its outer query only by bare columns, so they are made canonical beforehand.
fn with_bare_columns(filter: Filter, schema: &DFSchema) -> Result<LogicalPlan> {
    let mut columns = Vec::new();
    let predicate = filter.predicate.transform_up(|part| match &part {
        Expr::ScalarFunction(call) if call.name() == CANONICAL && matches!(call.args[0], Expr::Column(_)) => {
            columns.push(call.args[0].clone());
            Ok(Transformed::yes(call.args[0].clone()))
        }
        _ => Ok(Transformed::no(part)),
    })?;
    let input = project(filter.input, |_, column| {
        if columns.contains(&column) { canonical(column, schema) } else { Ok(column) }
    })?;
    Filter::try_new(predicate.data, input).map(LogicalPlan::Filter)
}

fn blend_inputs(union: Union) -> Result<LogicalPlan> {
    let types = |position: usize| -> Vec<DataType> {
        union.inputs.iter().map(|input| input.schema().field(position).data_type().clone()).collect()
    };
    let blended = union.inputs.iter().enumerate().map(|(number, input)| {
        project(Arc::clone(input), |position, column| {
            let types = types(position);
            Ok(if meet_as_doubles(&types) { as_double(column, &types[number]) } else { column })
        })
    });
    Ok(LogicalPlan::Union(Union::try_new_with_loose_types(blended.collect::<Result<_>>()?)?))
}

fn rounds(from: &DataType, to: &DataType) -> bool {
    match (from, to) {
        (DataType::Struct(from), DataType::Struct(to)) => {
            from.iter().zip(to).any(|(from, to)| rounds(from.data_type(), to.data_type()))
        }
        (DataType::List(from), DataType::List(to)) => rounds(from.data_type(), to.data_type()),
        _ => from.is_floating() && to.is_decimal(),
    }
}

/// How many casts turn a float into a decimal.
fn roundings(plan: &LogicalPlan) -> Result<usize> {
    let mut count = 0;
    plan.apply_with_subqueries(|node| {
        let schema = input_schema(node);
        node.apply_expressions(|expression| {
            expression.apply(|part| {
                if let Expr::Cast(cast) = part {
                    count += usize::from(rounds(&cast.expr.get_type(&schema)?, &part.get_type(&schema)?));
                }
                Ok(TreeNodeRecursion::Continue)
            })
        })
    })?;
    Ok(count)
}
