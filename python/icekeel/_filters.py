"""PyIceberg's expressions as SQL that passes the same rows."""

import decimal
import uuid
from typing import Any

import pyarrow as pa
from pyiceberg import expressions as iceberg
from pyiceberg.expressions.literals import AboveMax, BelowMin, Literal
from pyiceberg.io.pyarrow import _ConvertToIcebergWithoutIDs, visit_pyarrow

_TESTS: dict[type, str] = {
    iceberg.IsNull: "{0} is null",
    iceberg.NotNull: "{0} is not null",
    iceberg.IsNaN: "isnan({0})",
    iceberg.NotNaN: "not isnan({0})",
    iceberg.EqualTo: "{0} = {1}",
    iceberg.NotEqualTo: "{0} != {1}",
    iceberg.LessThan: "{0} < {1}",
    iceberg.LessThanOrEqual: "{0} <= {1}",
    iceberg.GreaterThan: "{0} > {1}",
    iceberg.GreaterThanOrEqual: "{0} >= {1}",
    iceberg.StartsWith: "starts_with({0}, {1})",
    iceberg.NotStartsWith: "not starts_with({0}, {1})",
    # In PyIceberg a null is in no list, where SQL does not know.
    iceberg.In: "{0} in ({1}) and {0} is not null",
    iceberg.NotIn: "{0} not in ({1}) or {0} is null",
}


def as_sql(expression: iceberg.BooleanExpression, schema: pa.Schema) -> str:
    match expression:
        case iceberg.AlwaysTrue():
            return "true"
        case iceberg.AlwaysFalse():
            return "false"
        case iceberg.Not():
            return f"not ({as_sql(expression.child, schema)})"
        case iceberg.And() | iceberg.Or():
            word = " and " if isinstance(expression, iceberg.And) else " or "
            return word.join(f"({as_sql(operand, schema)})" for operand in _operands(expression))
        case iceberg.UnboundPredicate() if type(expression) in _TESTS:
            return _test(expression, schema)
    raise TypeError(
        f"a filter is SQL text or an unbound PyIceberg expression, not a {type(expression).__name__}"
    )


def _operands(chain: iceberg.And | iceberg.Or) -> list[iceberg.BooleanExpression]:
    """With no parentheses between them, since a parser takes only so many."""
    found: list[iceberg.BooleanExpression] = []
    waiting: list[Any] = [chain]
    while waiting:
        operand = waiting.pop()
        if type(operand) is type(chain):
            waiting += [operand.right, operand.left]
        else:
            found.append(operand)
    return found


def _test(predicate: Any, schema: pa.Schema) -> str:
    column, kind = _column(predicate.term.name, schema)
    literals = getattr(predicate, "literals", None) or [getattr(predicate, "literal", None)]
    values = [_value(literal, kind) for literal in literals if literal is not None]
    test = _TESTS[type(predicate)].format(column, ", ".join(values))
    # SQL has NaN above every number, and PyIceberg has it nowhere.
    if pa.types.is_floating(kind) and isinstance(predicate, iceberg.GreaterThan | iceberg.GreaterThanOrEqual):
        return f"{test} and not isnan({column})"
    return test


def _column(name: str, schema: pa.Schema) -> tuple[str, pa.DataType]:
    first, *rest = [name] if name in schema.names else name.split(".")
    try:
        text, kind = _quoted(first, '"'), schema.field(first).type
        for part in rest:
            text, kind = f"{text}[{_quoted(part)}]", kind.field(part).type
    except (KeyError, TypeError):
        raise ValueError(f"the filter names {name!r}, which is no column of the table") from None
    return text, kind


def _value(literal: Literal[Any], kind: pa.DataType) -> str:
    """PyIceberg converts a value to its column's type, so that the text '2026-01-31' can be a date."""
    if pa.types.is_large_string(kind) and isinstance(literal.value, bytes):
        return _quoted(str(uuid.UUID(bytes=literal.value)))
    is_nanoseconds = pa.types.is_timestamp(kind) and kind.unit == "ns"
    if is_nanoseconds:
        kind = pa.timestamp("us", kind.tz)
    converted = literal.to(visit_pyarrow(kind, _ConvertToIcebergWithoutIDs()))
    value = literal.value if isinstance(converted, AboveMax | BelowMin) else converted.value
    if pa.types.is_temporal(kind):
        return f"'{pa.scalar(value, kind).as_py().isoformat()}'"
    match value:
        case bool() | int():
            return str(value)
        case float():
            return f"cast('{value!r}' as {'float' if pa.types.is_float32(kind) else 'double'})"
        case decimal.Decimal():
            return f"{value:f}"
        case bytes():
            return f"x'{value.hex()}'"
    return _quoted(value)


def _quoted(text: str, mark: str = "'") -> str:
    return mark + text.replace(mark, mark * 2) + mark
