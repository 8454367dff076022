"""Azure and Google Cloud Storage, by their emulators on loopback. `make test-stores` runs these."""

import base64
import contextlib
import os
import socket
import subprocess
import time
import urllib.request
from concurrent.futures import ThreadPoolExecutor

import pyarrow as pa
import pytest
from azure.storage.blob import BlobServiceClient
from conftest import ROWS, cli, exercise, ids

import icekeel


@contextlib.contextmanager
def serving(command, **variables):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    arguments = [part.format(port=port) for part in command]
    with subprocess.Popen(arguments, env=os.environ | variables, stdout=subprocess.DEVNULL) as server:
        try:
            deadline = time.monotonic() + 60
            while not takes_connections(port):
                assert server.poll() is None and time.monotonic() < deadline
                time.sleep(0.1)
            yield f"http://127.0.0.1:{port}"
        finally:
            server.kill()


def takes_connections(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@pytest.fixture(scope="module")
def azure():
    key = base64.b64encode(b"hunter2").decode()
    options = ["--blobHost=127.0.0.1", "--blobPort={port}", "--inMemoryPersistence", "--silent"]
    options += ["--skipApiVersionCheck", "--disableTelemetry"]
    with serving([os.environ["ICEKEEL_AZURITE"], *options], AZURITE_ACCOUNTS=f"tester:{key}") as url:
        BlobServiceClient(f"{url}/tester", {"account_name": "tester", "account_key": key}).create_container(
            "lake"
        )
        yield {
            "warehouse": "abfss://lake@tester.dfs.core.windows.net/warehouse",
            "adls.endpoint": f"{url}/tester",
            "adls.account-key": key,
        }


@pytest.fixture(scope="module")
def google():
    options = ["-scheme=http", "-host=127.0.0.1", "-port={port}", "-backend=memory", "-log-level=error"]
    with serving([os.environ["ICEKEEL_FAKE_GCS"], *options, "-public-host=127.0.0.1:{port}"]) as url:
        bucket = urllib.request.Request(
            f"{url}/storage/v1/b", b'{"name": "lake"}', {"Content-Type": "application/json"}
        )
        urllib.request.urlopen(bucket).close()
        yield {"warehouse": "gs://lake/warehouse", "gcs.service.host": url, "gcs.no-auth": "true"}


@pytest.fixture(params=["azure", "google"])
def store(request):
    return request.getfixturevalue(request.param)


def test_the_catalog(store):
    exercise(icekeel.HadoopCatalog("test", store))


def test_a_large_file_is_written_and_read(store):
    # fake-gcs-server lacks Google's interface for uploads in parts, so there the file fits in one.
    size = 35000 if store["warehouse"].startswith("gs:") else 100000
    rows = pa.table({"id": range(200), "noise": [os.urandom(size) for _ in range(200)]})
    catalog = icekeel.HadoopCatalog("test", store)
    catalog.create_table("db.large", rows.schema).append(rows)
    assert catalog.read("db.large").to_arrow().sort_by("id").to_pydict() == rows.to_pydict()
    options = [f"--property={key}={value}" for key, value in store.items()]
    assert cli("sql", *options, "--format=csv", "select sum(id) as n from db.large").stdout == "n\n19900\n"


def test_racing_writers_lose_no_commit(store):
    retries = {
        "commit.retry.num-retries": "200",
        "commit.retry.min-wait-ms": "1",
        "commit.retry.max-wait-ms": "50",
    }
    table = icekeel.HadoopCatalog("test", store).create_table("db.raced", ROWS.schema, properties=retries)

    def write(writer):
        own = icekeel.HadoopCatalog("test", store).load_table("db.raced")
        for number in range(writer, 32, 4):
            own.append(pa.table({"id": [number]}))

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(write, range(4)))
    assert (ids(table.refresh()), len(table.snapshots())) == (list(range(32)), 32)


def test_a_wrong_key_is_refused_and_not_shown(azure):
    key = base64.b64encode(b"wrong").decode()
    with pytest.raises(PermissionError) as refusal:
        icekeel.HadoopCatalog("test", azure | {"adls.account-key": key}).list_namespaces()
    assert key not in str(refusal.value)
