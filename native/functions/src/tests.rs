use std::sync::Arc;

use arrow::array::{ArrayRef, BinaryViewArray, BooleanArray, Float64Array, Int32Array, Int64Array};
use arrow::datatypes::DataType;
use icekeel_model::{Literal, Type};

use crate::Overflow::{Ansi, Lenient};
use crate::{Call, Compiled, Conjuncts, Expression, Groups, Node, Outcome, Overflow, accumulator};

fn ints(values: &[Option<i32>]) -> ArrayRef {
    Arc::new(Int32Array::from(values.to_vec()))
}

fn longs(values: &[Option<i64>]) -> ArrayRef {
    Arc::new(Int64Array::from(values.to_vec()))
}

fn doubles(values: &[f64]) -> ArrayRef {
    Arc::new(Float64Array::from(values.to_vec()))
}

fn flags(values: &[Option<bool>]) -> ArrayRef {
    Arc::new(BooleanArray::from(values.to_vec()))
}

fn texts(values: &[&[u8]]) -> ArrayRef {
    Arc::new(BinaryViewArray::from(values.to_vec()))
}

fn decimal(precision: u8, scale: u8) -> Type {
    Type::Decimal { precision, scale }
}

/// A call on the batch's columns, which have these types.
fn call(function: &str, types: &[Type], overflow: Overflow, result: Type) -> Expression {
    let operands = types.iter().enumerate().map(|(index, ty)| Expression::column(index, ty.clone()));
    Expression::call(function, operands.collect(), overflow, result)
}

fn test_with(function: &str, ty: Type, literals: Vec<Literal>) -> Expression {
    let operands = vec![Expression::column(0, ty)];
    let call = Call { function: function.into(), operands, literals, overflow: Lenient };
    Expression { node: Node::Call(call), ty: Type::Boolean }
}

/// `None` where the batch is in doubt.
fn evaluate(expression: &Expression, columns: &[ArrayRef]) -> Option<ArrayRef> {
    Compiled::new(expression).unwrap().evaluate(|index| &columns[index], columns[0].len(), None).ok()
}

#[test]
fn integers_wrap_or_are_in_doubt() {
    let columns = [ints(&[Some(i32::MAX), Some(2), None]), ints(&[Some(1), Some(3), Some(1)])];
    let add = |overflow| evaluate(&call("add", &[Type::Int, Type::Int], overflow, Type::Int), &columns);
    assert_eq!(add(Lenient), Some(ints(&[Some(i32::MIN), Some(5), None])));
    assert_eq!(add(Ansi), None);
}

#[test]
fn a_remainder_by_zero_is_null_or_in_doubt_unless_the_row_is_null() {
    let remainder = |overflow, left| {
        let columns = [ints(&[left, Some(-7), Some(i32::MIN)]), ints(&[Some(0), Some(3), Some(-1)])];
        evaluate(&call("remainder", &[Type::Int, Type::Int], overflow, Type::Int), &columns)
    };
    let expected = Some(ints(&[None, Some(-1), Some(0)]));
    assert_eq!(remainder(Lenient, Some(5)), expected);
    assert_eq!(remainder(Ansi, Some(5)), None);
    assert_eq!(remainder(Ansi, None), expected);
}

#[test]
fn nan_is_the_greatest_number_and_the_zeros_are_equal() {
    let columns = [doubles(&[-f64::NAN, -0.0, f64::INFINITY]), doubles(&[f64::NAN, 0.0, -f64::NAN])];
    let compare =
        |name| evaluate(&call(name, &[Type::Double, Type::Double], Lenient, Type::Boolean), &columns);
    assert_eq!(compare("equal"), Some(flags(&[Some(true), Some(true), Some(false)])));
    assert_eq!(compare("less"), Some(flags(&[Some(false), Some(false), Some(true)])));
}

#[test]
fn a_null_in_a_list_makes_every_miss_null() {
    let test = test_with("in", Type::Int, vec![Literal::Integer(1), Literal::Null]);
    assert_eq!(evaluate(&test, &[ints(&[Some(1), Some(2), None])]), Some(flags(&[Some(true), None, None])));
}

#[test]
fn a_decimal_rounds_half_away_from_zero_and_must_fit() {
    let columns = [longs(&[Some(125), Some(-125), Some(124), Some(995)])];
    let cast = |overflow| evaluate(&call("cast", &[decimal(4, 2)], overflow, decimal(2, 1)), &columns);
    assert_eq!(cast(Lenient), Some(longs(&[Some(13), Some(-13), Some(12), None])));
    assert_eq!(cast(Ansi), None);
}

#[test]
fn characters_are_counted_only_in_utf8() {
    let length = |text| evaluate(&call("length", &[Type::String], Lenient, Type::Int), &[texts(&[text])]);
    assert_eq!(length("a雪🙂".as_bytes()), Some(ints(&[Some(3)])));
    assert_eq!(length(b"a\xc3"), None);

    let one_between =
        test_with("like_with_wildcards", Type::String, vec![Literal::Binary(b"a\xffb".to_vec())]);
    let matches = evaluate(&one_between, &[texts(&["a雪b".as_bytes(), b"ab", b"axxb"])]);
    assert_eq!(matches, Some(flags(&[Some(true), Some(false), Some(false)])));
    assert_eq!(evaluate(&one_between, &[texts(&[b"a\xc3b"])]), None);
}

#[test]
fn a_conjunct_sees_only_the_rows_that_those_before_it_pass() {
    let compare = |name, left| {
        Expression::call(
            name,
            vec![left, Expression::literal(Literal::Integer(0), Type::Int)],
            Lenient,
            Type::Boolean,
        )
    };
    let guard = || compare("greater", Expression::column(1, Type::Int));
    let divides = || compare("equal", call("remainder", &[Type::Int, Type::Int], Ansi, Type::Int));
    let columns = [ints(&[Some(6), Some(6), Some(7)]), ints(&[Some(0), Some(3), Some(3)])];
    let passing = |conjuncts: [Expression; 2]| {
        let passed = Conjuncts::new(&conjuncts).unwrap().evaluate(|index| &columns[index], 3);
        passed.ok().map(|passed| passed.set_indices().collect::<Vec<_>>())
    };
    assert_eq!(passing([guard(), divides()]), Some(vec![1]));
    assert_eq!(passing([divides(), guard()]), None);
}

#[test]
fn an_unknown_name_or_a_wrong_number_of_operands_is_refused_by_name() {
    for (function, types) in [("soundex", vec![Type::String]), ("add", vec![Type::Int])] {
        let error = Compiled::new(&call(function, &types, Lenient, Type::Int)).err().unwrap();
        assert!(error.to_string().contains(function), "{error}");
    }
    assert!(accumulator("sum", &[DataType::BinaryView], 0).is_err());
}

/// Of one group. `None` for an overflow that ends the task.
fn accumulate(name: &str, precision: u8, values: &[i64]) -> Option<ArrayRef> {
    let mut state = accumulator(name, &[DataType::Int64], precision).unwrap();
    let column: ArrayRef = Arc::new(Int64Array::from(values.to_vec()));
    let outcome = state.update(&[column], Groups { of_rows: None, count: 1 }).unwrap();
    (outcome == Outcome::Taken).then(|| state.emit(&[values.len() as i64]).unwrap())
}

#[test]
fn a_sum_overflows_on_the_way_as_sparks_does() {
    let there_and_back = [i64::MAX, 1, -2];
    assert_eq!(accumulate("sum", 0, &there_and_back), Some(longs(&[Some(i64::MAX - 1)])));
    assert_eq!(accumulate("ansi_sum", 0, &there_and_back), None);
    assert_eq!(accumulate("decimal_sum", 2, &[70, 70, -50]), Some(longs(&[Some(90)])));
    assert_eq!(accumulate("hashed_decimal_sum", 2, &[70, 70, -50]), Some(longs(&[None])));
    assert_eq!(accumulate("sum", 0, &[]), Some(longs(&[None])));
}
