import datetime
import decimal
import multiprocessing
import os
import signal
import threading
import time
from collections import Counter

import duckdb
import fsspec
import pyarrow as pa
import pyarrow.fs
import pytest
from conftest import ROWS
from pyiceberg import expressions as iceberg
from pyiceberg.exceptions import NoSuchTableError

import icekeel

ENDLESS = "select sum(value % 7) from generate_series(1, 1000000000000)"


def ids_in(rows):
    return sorted(pa.table(rows)["id"].to_pylist())


def test_a_table_by_name_location_or_handle(catalog, table):
    for name in ["db.t", ("db", "t"), table.location(), table.metadata_location, table]:
        assert catalog.read(name).to_arrow().sort_by("id").to_pydict() == ROWS.to_pydict()
    rows = catalog.read("db.t", columns=["city", "id"], filter="id > 1 and city like 'O%'")
    assert rows.schema == pa.schema({"city": pa.large_string(), "id": pa.int64()})
    assert rows.to_polars().rows() == [("Oslo", 3)]
    query = f"select a.id, b.id from db.t a join '{table.location()}' b on a.id = b.id + 2"
    assert catalog.sql(query).to_arrow().to_pylist() == [{"id": 3, "id_2": 1}]


@pytest.mark.parametrize("tables", ["db.large a join db.t b", "db.t b join db.large a"])
def test_a_join_holds_its_smaller_side(catalog, table, tmp_path, tables):
    large = pa.table({"id": range(200000), "text": [f"{number:0500}" for number in range(200000)]})
    catalog.create_table("db.large", large.schema).append(large)
    tight = icekeel.HadoopCatalog("tight", warehouse=str(tmp_path), **{"sql.memory-limit-mb": "20"})
    rows = tight.sql(f"select cast(text as int) n, city from {tables} on a.id = b.id order by n")
    assert rows.to_polars().rows() == [(1, "Oslo"), (2, "Lima"), (3, "Oslo")]


@pytest.mark.parametrize("names", [("few", "many"), ("many", "few")])
def test_joins_give_duckdbs_rows_whichever_side_is_held(catalog, names):
    duck = duckdb.connect()
    duck.execute("create schema db")
    for name, keys in [("few", [None, 1, 1, 3, 99]), ("many", [None, *range(10), *range(5, 15)])]:
        rows = pa.table({"id": keys, "place": range(len(keys))})
        catalog.create_table(f"db.{name}", rows.schema).append(rows)
        duck.from_arrow(rows).create(f"db.{name}")
    left, right = f"db.{names[0]} a", f"db.{names[1]} b"
    joins = [
        f"{kind} join {right} on {condition}"
        for kind in ["inner", "left", "right", "full"]
        for condition in ["a.id = b.id", "a.id = b.id and a.place < b.place", "a.id < b.id"]
    ]
    tests = [
        f"where {test} (select b.id from {right} where {condition})"
        for test in ["a.id in", "a.id not in"]
        for condition in ["true", "b.id is not null", "b.id < 0"]
    ] + [f"where {test} (select 1 from {right} where a.id = b.id)" for test in ["exists", "not exists"]]
    for rest in joins + tests:
        query = f"select * from {left} {rest}"
        assert Counter(catalog.sql(query).to_polars().rows()) == Counter(duck.sql(query).fetchall()), query


def test_each_use_reads_the_same_snapshot(catalog, table):
    streams = [catalog.read("db.t"), catalog.sql("select * from db.t")]
    table.append(ROWS)
    assert [ids_in(rows) for rows in streams * 2] == [[1, 2, 3]] * 4


def test_time_travel(catalog, table):
    first = table.current_snapshot()
    table.manage_snapshots().create_tag(first.snapshot_id, "old").create_branch(
        first.snapshot_id, "audit"
    ).commit()
    table.update_schema().rename_column("city", "town").commit()
    time.sleep(0.01)
    table.append(pa.table({"id": [4]}))
    table.append(pa.table({"id": [5]}), branch="audit")
    then = datetime.datetime.fromtimestamp(first.timestamp_ms / 1000 + 0.0005, datetime.timezone.utc)
    for moment in [
        {"snapshot_id": first.snapshot_id},
        {"ref": "old"},
        {"as_of": then},
        {"as_of": then.isoformat()},
    ]:
        rows = catalog.read("db.t", **moment)
        assert (ids_in(rows), rows.schema.names) == ([1, 2, 3], ["id", "city"])
    audit = catalog.read("db.t", ref="audit")
    assert (ids_in(audit), audit.schema.names) == ([1, 2, 3, 5], ["id", "town"])


@pytest.mark.parametrize(
    ("arguments", "error", "cause"),
    [
        ({"columns": ["ID"]}, ValueError, "No field named"),
        ({"columns": "id"}, ValueError, "a list"),
        ({"columns": ['id" from t; --']}, ValueError, "No field named"),
        ({"filter": "id > 1 union select 1"}, ValueError, "Expected: end of expression"),
        ({"filter": "id = 1 city"}, ValueError, "Expected: end of expression"),
        ({"filter": "id = 1 as city"}, ValueError, "goes on after"),
        ({"filter": iceberg.EqualTo("town", "x")}, ValueError, "'town', which is no column"),
        ({"filter": 7}, TypeError, "not a int"),
        ({"snapshot_id": 7}, ValueError, "no snapshot 7"),
        ({"ref": "absent"}, ValueError, 'no branch or tag "absent"'),
        ({"as_of": "2001-01-01"}, ValueError, "no snapshot as old as 2001-01-01"),
        ({"ref": "main", "snapshot_id": 7}, ValueError, "only one"),
        ({"filter": " or ".join(["id = 1"] * 5000)}, ValueError, "more than 4000 deep"),
    ],
)
def test_a_wrong_request_fails_at_once(catalog, table, arguments, error, cause):
    with pytest.raises(error, match=cause):
        catalog.read("db.t", **arguments)


def test_errors_keep_their_kinds(catalog, table, tmp_path):
    with pytest.raises(NoSuchTableError):
        catalog.sql("select * from db.absent")
    next(tmp_path.glob("db/t/data/*.parquet")).unlink()
    with pytest.raises(FileNotFoundError, match="parquet"):
        catalog.read("db.t").to_arrow()


def test_text_of_each_length_arrives_whole_and_its_filter_rules_out_files(catalog, tmp_path):
    texts = [None, *("é" * (length // 2) + "x" * (length % 2) for length in range(30))]
    table = catalog.create_table("db.texts", pa.schema({"text": pa.string()}))
    table.append(pa.table({"text": ["a"]}))
    [other] = tmp_path.glob("db/texts/data/*.parquet")
    table.append(pa.table({"text": texts}))
    found = catalog.read("db.texts").to_arrow()["text"].to_pylist()
    assert sorted(found, key=str) == sorted([*texts, "a"], key=str)
    other.unlink()
    for condition in ["text = 'éx'", "text like 'éx%'", "text in ('éx', 'y')"]:
        assert catalog.read("db.texts", filter=condition).to_arrow().to_pydict() == {"text": ["éx"]}


@pytest.mark.parametrize("length", [2, 32, 33, 300])
def test_a_chain_of_conditions_keeps_each_operand_and_its_nulls(catalog, length):
    numbers = range(length)
    either = " or ".join(f"(value = {2 * n} and value + 1 > {n})" for n in numbers)
    neither = " and ".join(f"value != {2 * n}" for n in numbers)
    rows = catalog.sql(
        f"select {either} or null as either, null and {neither} as neither, {either} or {neither} as always"
        f" from generate_series(0, {2 * length}) order by value"
    )
    listed, unlisted = (True, False, True), (None, None, True)
    assert rows.to_polars().rows() == [listed, unlisted] * length + [unlisted]


def test_deep_filters_run(catalog, table):
    assert ids_in(catalog.read("db.t", filter=" or ".join(f"id = {-n}" for n in range(-2, 3990, 2)))) == [2]
    assert ids_in(catalog.read("db.t", filter=" + ".join(["id"] * 500) + " = 1000")) == [2]
    assert ids_in(catalog.read("db.t", filter="not (" * 100 + "id = 2" + ")" * 100)) == [2]


def test_an_expression_passes_the_rows_that_it_does_in_pyiceberg(catalog):
    noon = datetime.datetime(2026, 1, 31, 12)
    columns = {
        "i": (pa.int32(), [1, 2, 3], [2, "2"]),
        "f": (pa.float32(), [0.1, float("nan"), -1.0], [0.1, 0]),
        "d": (pa.decimal128(9, 2), [decimal.Decimal(text) for text in ("1.50", "-2", "0")], ["1.50"]),
        'It\'s "odd"': (pa.string(), ["a'b", "a%", ""], ["a'b", "a"]),
        "b": (pa.binary(), [b"\xff", b"a", b""], [b"\xff"]),
        "flag": (pa.bool_(), [True, False, True], [True]),
        "day": (pa.date32(), [noon.date(), datetime.date(1900, 1, 1), datetime.date.max], ["2026-01-31"]),
        "ts": (pa.timestamp("us"), [noon, datetime.datetime.min, datetime.datetime.max], [noon]),
        "tz": (pa.timestamp("us", "UTC"), [noon, noon.replace(hour=11), noon], ["2026-01-31T13:00:00+01:00"]),
        "t": (pa.time64("us"), [noon.time(), datetime.time(), datetime.time.max], ["12:00:00"]),
    }
    rows = pa.table({name: pa.array([*values, None], kind) for name, (kind, values, _) in columns.items()})
    rows = rows.append_column("id", [[0, 1, 2, 3]]).append_column(
        "s", [[{"k": 1}, {"k": 2}, {"k": None}, None]]
    )
    table = catalog.create_table("db.all", rows.schema)
    table.append(rows)
    comparisons = [iceberg.EqualTo, iceberg.NotEqualTo, iceberg.LessThanOrEqual, iceberg.GreaterThan]
    filters = [
        test(name, value)
        for name, (*_, values) in columns.items()
        for value in values
        for test in comparisons
    ]
    filters += [
        iceberg.In("i", [1, 3]) | iceberg.IsNull("d"),
        iceberg.NotIn("i", [1, 3]),
        ~iceberg.In("i", [1, 3]),
        iceberg.IsNaN("f"),
        iceberg.StartsWith('It\'s "odd"', "a%"),
        iceberg.NotStartsWith('It\'s "odd"', "a") & iceberg.NotNull("i"),
        iceberg.EqualTo("s.k", 2),
        iceberg.AlwaysFalse(),
    ]
    for condition in filters:
        assert ids_in(catalog.read(table, filter=condition)) == ids_in(table.scan(condition).to_arrow()), (
            condition
        )


def test_other_threads_run_and_ctrl_c_stops_a_query(catalog):
    # A shell's background job starts with the signal ignored.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    # The timer's thread needs the interpreter's lock.
    threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGINT)).start()
    with pytest.raises(KeyboardInterrupt):
        catalog.sql(ENDLESS).to_arrow()
    deadline = time.monotonic() + 30
    while True:
        before = time.process_time()
        time.sleep(0.2)
        if time.process_time() - before < 0.02:
            break
        assert time.monotonic() < deadline, "the query is still running"


def test_a_stream_runs_no_further_than_it_is_read(catalog):
    assert next(iter(catalog.sql("select * from generate_series(1, 1000000000000)")))["value"][0].as_py() == 1


def test_a_registered_file_system_serves_data_files(tmp_path):
    opened = []

    class Handler(pyarrow.fs.FSSpecHandler):
        def open_input_file(self, path):
            opened.append(path)
            return pa.OSFile(path)

    icekeel.register_file_system(
        "ranged", lambda *_: pyarrow.fs.PyFileSystem(Handler(fsspec.filesystem("file")))
    )
    catalog = icekeel.HadoopCatalog(
        "test", {"warehouse": f"ranged://host{tmp_path}", "commit.allow-non-atomic": "true"}
    )
    catalog.create_table("db.t", ROWS.schema).append(ROWS)
    opened.clear()
    assert ids_in(catalog.read("db.t", filter="id > 1")) == [2, 3]
    assert any(path.endswith(".parquet") for path in opened)


def test_a_forked_worker_reads(catalog, table):
    rows = catalog.read("db.t")
    assert ids_in(rows) == [1, 2, 3]

    def work():
        assert [batch["id"].to_pylist() for stream in (rows, catalog.read("db.t")) for batch in stream] == [
            [1, 2, 3]
        ] * 2

    worker = multiprocessing.get_context("fork").Process(target=work, daemon=True)
    worker.start()
    worker.join(60)
    assert worker.exitcode == 0
