"""The command line's statements, input and output."""

import json
import os
import subprocess

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from conftest import ROWS, cli


def rows_of(warehouse, query):
    result = cli("sql", "--warehouse", warehouse, "--format=json", query)
    assert result.returncode == 0, result.stderr
    return [tuple(json.loads(line).values()) for line in result.stdout.splitlines()]


def test_show_tables_and_describe(catalog, table, tmp_path):
    catalog.create_table("db.inner.files", pa.schema([pa.field("n", pa.list_(pa.decimal128(9, 2)), False)]))
    assert rows_of(tmp_path, "SHOW TABLES") == [("db", "t"), ("db.inner", "files")]
    assert rows_of(tmp_path, "show tables in db.inner;") == [("db.inner", "files")]
    assert rows_of(tmp_path, "DESCRIBE db.inner.files") == [("n", "list<decimal(9, 2)>", False, None)]
    assert rows_of(tmp_path, "select * from db.inner.files") == []
    assert rows_of(tmp_path, "select record_count from db.t.partitions") == [(3,)]


def test_two_versions_of_a_table_in_one_query(table, tmp_path):
    first = table.metadata.current_snapshot_id
    table.append(pa.table({"id": [4]}))
    query = f"select id from db.t where id not in (select t.id from db.t version as of {first})"
    assert rows_of(tmp_path, query) == [(4,)]
    assert rows_of(tmp_path, "select 'version as of 1' as version") == [("version as of 1",)]
    assert (
        "not a time such as"
        in cli("sql", f"select * from '{table.location()}' timestamp as of 'noon'").stderr
    )


@pytest.mark.parametrize("arguments", [[], ["-"]])
def test_a_query_from_standard_input(arguments):
    command = [os.environ["ICEKEEL_CLI"], "sql", "--format=csv", *arguments]
    saved = "\ufeff-- a comment\r\nselect 'é' as\r\n  s;\r\n".encode()
    assert subprocess.check_output(command, input=saved) == "s\né\n".encode()
    for text, cause in [
        ("select 1".encode("utf-16"), b"UTF-8"),
        (b"select 1; select 2", b"one query"),
        (b"", b"no query"),
    ]:
        assert cause in subprocess.run(command, input=text, capture_output=True, check=False).stderr


def test_an_output_file_changes_only_if_the_query_succeeds(table, tmp_path):
    folder = tmp_path / "out"
    folder.mkdir()
    options = ["sql", "--format=parquet", "--output", folder / "rows"]
    assert cli(*options, f"select * from '{table.location()}'").returncode == 0
    assert cli(*options, "select 1 / (value - 90000) from generate_series(1, 100000)").returncode == 1
    assert (os.listdir(folder), pq.read_table(folder / "rows").to_pydict()) == (["rows"], ROWS.to_pydict())
    assert cli("sql", "--format=parquet", "select 1").returncode == 2
    assert "absent/rows cannot be written" in cli("sql", "-o", folder / "absent/rows", "select 1").stderr


def test_a_sort_that_is_larger_than_the_address_space_finishes(catalog, tmp_path):
    count, copies = 200000, 12
    rows = pa.table(
        {"id": range(count), "text": [f"{number * 7919 % count:06}" + "x" * 994 for number in range(count)]}
    )
    catalog.create_table("db.wide", rows.schema).append(rows)
    query = f"select text, id from generate_series(1, {copies}), db.wide order by text desc"
    command = ["prlimit", f"--as={2 << 30}", os.environ["ICEKEEL_CLI"], "sql", f"--warehouse={tmp_path}"]
    subprocess.run(
        [*command, "--format=parquet", f"--output={tmp_path}/sorted", query], check=True, timeout=600
    )
    found = pq.read_table(tmp_path / "sorted", columns=["id"])["id"].to_pylist()
    assert [number * 7919 % count for number in found] == [
        key for key in reversed(range(count)) for _ in range(copies)
    ]
