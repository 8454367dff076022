import http.client
import socket

import pytest
from conftest import ROWS, cli, exercise, ids
from moto.s3.responses import S3Response
from moto.server import ThreadedMotoServer
from pyarrow import fs
from pyiceberg.exceptions import CommitFailedException

import icekeel


class Handler(fs.FileSystemHandler):
    """Keeps `/path` under a local directory, and records each path that it is given."""

    def __init__(self, root):
        self.inner = fs.SubTreeFileSystem(str(root), fs.LocalFileSystem())
        self.paths = []

    def _own(self, path):
        self.paths.append(path)
        return path.lstrip("/")

    def get_type_name(self):
        return "tbdsfs"

    def normalize_path(self, path):
        return path

    def get_file_info(self, paths):
        return self.inner.get_file_info([self._own(path) for path in paths])

    def get_file_info_selector(self, selector):
        return self.inner.get_file_info(fs.FileSelector(self._own(selector.base_dir)))

    def create_dir(self, path, recursive):
        self.inner.create_dir(self._own(path), recursive=recursive)

    def delete_dir(self, path):
        self.inner.delete_dir(self._own(path))

    def delete_file(self, path):
        self.inner.delete_file(self._own(path))

    def move(self, src, dest):
        self.inner.move(self._own(src), self._own(dest))

    def open_input_file(self, path):
        return self.inner.open_input_file(self._own(path))

    def open_output_stream(self, path, metadata):
        return self.inner.open_output_stream(self._own(path), compression=None)

    def _unused(self, *arguments):
        raise NotImplementedError

    open_input_stream = open_input_file
    copy_file = delete_dir_contents = delete_root_dir_contents = open_append_stream = _unused


def test_a_registered_scheme(tmp_path):
    handler, asked = Handler(tmp_path), []

    def factory(netloc, properties):
        asked.append((netloc, properties["secret"]))
        return fs.PyFileSystem(handler)

    icekeel.register_file_system("tbdsfs", factory)
    properties = {"warehouse": "tbdsfs://cluster/path", "secret": "s"}
    exercise(icekeel.HadoopCatalog("test", properties | {"commit.allow-non-atomic": "true"}))
    assert asked == [("cluster", "s")]
    assert all(path.startswith("/path") for path in handler.paths)
    assert any(path.endswith(".parquet") for path in handler.paths)
    with pytest.raises(ValueError, match="commit.allow-non-atomic"):
        icekeel.HadoopCatalog("test", properties).create_table("db.t", ROWS.schema)


def test_an_unknown_scheme_names_the_way_to_add_it():
    with pytest.raises(ValueError, match="icekeel.register_file_system"):
        icekeel.HadoopCatalog("test").load_table("other://cluster/t")


@pytest.fixture
def s3():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    server = ThreadedMotoServer("127.0.0.1", port, verbose=False)
    server.start()
    connection = http.client.HTTPConnection("127.0.0.1", port)
    connection.request("PUT", f"/lake{port}")
    assert connection.getresponse().status == 200
    yield {
        "warehouse": f"s3://lake{port}/warehouse",
        "s3.endpoint": f"http://127.0.0.1:{port}",
        "s3.access-key-id": "tester",
        "s3.secret-access-key": "hunter2",
    }
    server.stop()


def test_s3(s3):
    catalog = icekeel.HadoopCatalog("test", s3)
    exercise(catalog)
    catalog.create_table("db.t", ROWS.schema).append(ROWS)
    options = [f"--property={key}={value}" for key, value in s3.items()]
    assert cli("sql", *options, "--format=csv", "select sum(id) as n from db.t").stdout == "n\n6\n"


def test_s3_refuses_the_second_of_two_writers_of_a_version(s3, monkeypatch):
    catalog = icekeel.HadoopCatalog("test", s3)
    table, put = catalog.create_table("db.t", ROWS.schema), S3Response.put_object

    def put_after_a_rival(request):
        if request.path.endswith("v2.metadata.json"):
            monkeypatch.undo()
            catalog.load_table("db.t").append(ROWS)
        return put(request)

    monkeypatch.setattr(S3Response, "put_object", put_after_a_rival)
    with pytest.raises(CommitFailedException):
        table.transaction().set_properties(a="1").commit_transaction()
    assert ids(table.refresh()) == [1, 2, 3]


def test_a_store_that_ignores_the_condition_is_refused(s3, monkeypatch):
    put = S3Response.put_object

    def put_regardless(request):
        request.headers = {key: value for key, value in request.headers.items() if key != "If-None-Match"}
        return put(request)

    monkeypatch.setattr(S3Response, "put_object", put_regardless)
    with pytest.raises(ValueError, match="commit.allow-non-atomic"):
        icekeel.HadoopCatalog("test", s3).create_table("db.t", ROWS.schema)
