import multiprocessing
import os
import subprocess

import pyarrow as pa
import pytest

import icekeel

ROWS = pa.table({"id": [1, 2, 3], "city": ["Oslo", "Lima", "Oslo"]})


@pytest.fixture(autouse=True)
def no_outside_settings(monkeypatch):
    for name in list(os.environ):
        if name.startswith(("HADOOP_", "AWS_", "ICEKEEL_WAREHOUSE")) or name.upper().endswith("_PROXY"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")


@pytest.fixture
def catalog(tmp_path):
    return icekeel.HadoopCatalog("test", warehouse=str(tmp_path))


@pytest.fixture
def table(catalog):
    made = catalog.create_table("db.t", ROWS.schema)
    made.append(ROWS)
    return made


def ids(table):
    return sorted(table.scan().to_arrow()["id"].to_pylist())


def cli(*arguments):
    return subprocess.run(
        [os.environ["ICEKEEL_CLI"], *map(str, arguments)],
        capture_output=True,
        text=True,
        timeout=60,
        check=False,
    )


def append_in_forked_workers(catalog):
    table = catalog.create_table("forked.t", ROWS.schema, properties={"commit.retry.num-retries": "30"})
    table.append(ROWS)
    opened = table.io.new_input(table.metadata_location).open()

    def work(number):
        assert opened.read(1) == b"{"
        table.append(pa.table({"id": [number]}))

    workers = [
        multiprocessing.get_context("fork").Process(target=work, args=(n,), daemon=True) for n in (4, 5)
    ]
    for worker in workers:
        worker.start()
    table.append(pa.table({"id": [6]}))
    for worker in workers:
        worker.join(60)
    assert ([worker.exitcode for worker in workers], ids(table.refresh())) == ([0, 0], [1, 2, 3, 4, 5, 6])


def exercise(catalog):
    """What every file system must do."""
    catalog.create_namespace("a.b")
    assert (catalog.list_namespaces(), catalog.list_namespaces("a"), catalog.list_tables("a.b")) == (
        [("a",)],
        [("a", "b")],
        [],
    )
    table = catalog.create_table("a.b.t", ROWS.schema)
    table.append(ROWS)
    table.update_schema().rename_column("city", "town").commit()
    table.overwrite(pa.table({"id": [4], "town": ["Pune"]}), overwrite_filter="town = 'Lima'")
    assert catalog.list_tables("a.b") == [("a", "b", "t")]
    assert ids(catalog.load_table(table.location())) == [1, 3, 4]
    assert sorted(catalog.read("a.b.t").to_arrow()["id"].to_pylist()) == [1, 3, 4]
    assert table.metadata_location == f"{table.location()}/metadata/v4.metadata.json"
    catalog.drop_table("a.b.t")
    assert not catalog.table_exists("a.b.t")
    catalog.drop_namespace("a.b")
    assert not catalog.namespace_exists("a.b")
