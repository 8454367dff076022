import http.client
import http.server
import os
import re
import socket
import ssl
import threading
import time
import urllib.parse

import pytest
import trustme
from conftest import ROWS, append_in_forked_workers, cli, exercise, ids
from moto.s3.responses import S3Response
from moto.server import ThreadedMotoServer
from pyiceberg.exceptions import CommitFailedException

import icekeel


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


def test_forked_workers_use_their_parents_catalog(s3):
    append_in_forked_workers(icekeel.HadoopCatalog("test", s3))


def test_a_purge_takes_the_files_under_the_data_path(s3):
    catalog, shared = icekeel.HadoopCatalog("test", s3), {"write.data.path": f"{s3['warehouse']}/shared"}
    table = catalog.create_table("db.t", ROWS.schema, properties=shared)
    table.append(ROWS)
    catalog.purge_table("db.t")
    assert catalog.list_namespaces() == []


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


def answer_with(monkeypatch, status, code, when):
    """Gives a write S3's error `code` in place of storing it, whenever `when(path)` holds."""
    put = S3Response.put_object
    body = f"<Error><Code>{code}</Code><Message>No.</Message></Error>" if code else ""
    monkeypatch.setattr(
        S3Response, "put_object", lambda request: (status, {}, body) if when(request.path) else put(request)
    )


@pytest.mark.parametrize(
    ("status", "code", "suffix"),
    [
        (503, "SlowDown", ".metadata.json"),
        (503, None, ".metadata.json"),
        (409, "ConditionalRequestConflict", ".metadata.json"),
        (503, "SlowDown", ".parquet"),
        (500, "InternalError", ".parquet"),
    ],
)
def test_a_commit_waits_out_throttling(s3, monkeypatch, status, code, suffix):
    table = icekeel.HadoopCatalog("test", s3).create_table("db.t", ROWS.schema)
    attempts = []

    def is_throttled(path):
        if not path.endswith(suffix):
            return False
        attempts.append(time.monotonic())
        return attempts[-1] - attempts[0] < 2.5

    answer_with(monkeypatch, status, code, is_throttled)
    table.append(ROWS)
    assert (ids(table.refresh()), len(table.snapshots())) == ([1, 2, 3], 1)
    assert 1 < len(attempts) < 10


@pytest.mark.parametrize(
    ("status", "code", "error"), [(403, "AccessDenied", PermissionError), (400, "ExpiredToken", OSError)]
)
def test_a_refused_commit_is_no_unknown_outcome(s3, monkeypatch, status, code, error):
    table = icekeel.HadoopCatalog("test", s3).create_table("db.t", ROWS.schema)
    answer_with(monkeypatch, status, code, lambda path: path.endswith(".metadata.json"))
    with pytest.raises(error, match=code):
        table.append(ROWS)
    assert ids(table.refresh()) == []


def test_a_commit_that_lands_behind_a_503_is_not_taken_for_a_rival(s3, monkeypatch):
    table = icekeel.HadoopCatalog("test", s3).create_table("db.t", ROWS.schema)
    put = S3Response.put_object

    def put_and_deny_it(request):
        answer = put(request)
        return (503, {}, "") if request.path.endswith(".metadata.json") else answer

    monkeypatch.setattr(S3Response, "put_object", put_and_deny_it)
    table.append(ROWS)
    assert ids(table.refresh()) == [1, 2, 3]


def test_a_setting_that_cannot_be_followed_is_refused_by_name(s3):
    catalog = icekeel.HadoopCatalog("test", s3 | {"s3.server-side-encryption": "AES256"})
    with pytest.raises(ValueError, match="s3.server-side-encryption"):
        catalog.create_table("db.t", ROWS.schema)


@pytest.mark.parametrize(
    ("path_style", "start"),
    [("true", "http://lake.localhost:1/lake"), ("false", "http://lake.lake.localhost:1")],
)
def test_requests_go_by_the_proxy_to_the_host_as_it_is_written(monkeypatch, path_style, start):
    urls = []

    class Proxy(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            urls.append(self.path)
            self.send_error(403)

        do_HEAD = do_GET

    with http.server.HTTPServer(("127.0.0.1", 0), Proxy) as proxy:
        threading.Thread(target=proxy.serve_forever).start()
        monkeypatch.setenv("HTTP_PROXY", f"http://127.0.0.1:{proxy.server_port}")
        properties = [
            "endpoint=http://lake.localhost:1",
            f"path-style-access={path_style}",
            "access-key-id=a",
            "secret-access-key=hunter2",
        ]
        cli("doctor", "--warehouse=s3://lake/warehouse", *[f"--property=s3.{text}" for text in properties])
        proxy.shutdown()
    assert urls and all(url.startswith(start) for url in urls)


def test_a_profile_gives_the_keys(s3, monkeypatch, tmp_path):
    (tmp_path / "keys").write_text(
        "".join(
            f"[{name}]\naws_access_key_id={name}-id\naws_secret_access_key=x\n" for name in ("default", "etl")
        )
    )
    monkeypatch.setenv("AWS_SHARED_CREDENTIALS_FILE", str(tmp_path / "keys"))
    monkeypatch.setenv("AWS_CONFIG_FILE", os.devnull)
    signers, put = [], S3Response.put_object

    def note_and_put(request):
        signers.append(re.search("Credential=([^/]*)", request.headers["Authorization"])[1])
        return put(request)

    monkeypatch.setattr(S3Response, "put_object", note_and_put)
    keyless = {key: value for key, value in s3.items() if "key" not in key}
    for name, choice in [("default", {}), ("etl", {"s3.profile-name": "etl"})]:
        signers.clear()
        icekeel.HadoopCatalog("test", keyless | choice).create_table(f"db.{name}", ROWS.schema)
        assert set(signers) == {f"{name}-id"}


def test_a_role_is_asked_of_sts_and_its_keys_sign_the_requests(monkeypatch, tmp_path):
    """Every call goes to a proxy on loopback, which answers as STS and as S3 itself."""
    authority, asked, signers = trustme.CA(), [], []
    tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("sts.us-east-1.amazonaws.com").configure_cert(tls)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    keys = {
        "AccessKeyId": "ASIAROLEROLEROLEROLE",
        "SecretAccessKey": "role-secret",
        "SessionToken": "role-token",
        "Expiration": "2999-01-01T00:00:00Z",
    }
    answer = "".join(f"<{name}>{value}</{name}>" for name, value in keys.items())
    for wrapper in ["Credentials", "AssumeRoleResult", "AssumeRoleResponse"]:
        answer = f"<{wrapper}>{answer}</{wrapper}>"

    class Proxy(http.server.BaseHTTPRequestHandler):
        def do_CONNECT(self):
            self.send_response(200)
            self.end_headers()
            with tls.wrap_socket(self.connection, server_side=True) as inner:
                asked.append(urllib.parse.unquote(inner.recv(65536).decode()))
                inner.sendall(f"HTTP/1.1 200 OK\r\ncontent-length: {len(answer)}\r\n\r\n{answer}".encode())

        def do_GET(self):
            signers.append(re.search("Credential=([^/]*)", self.headers["Authorization"])[1])
            self.send_error(403)

    with http.server.HTTPServer(("127.0.0.1", 0), Proxy) as proxy:
        threading.Thread(target=proxy.serve_forever).start()
        monkeypatch.setenv("ALL_PROXY", f"http://127.0.0.1:{proxy.server_port}")
        monkeypatch.setenv("AWS_CA_BUNDLE", str(tmp_path / "ca.pem"))
        properties = [
            "endpoint=http://localhost:1",
            "access-key-id=AKIAOWNOWNOWNOWNOWN0",
            "secret-access-key=own-secret",
            "role-arn=arn:aws:iam::123456789012:role/etl",
        ]
        run = cli("ls", "--warehouse=s3://lake/warehouse", *[f"--property=s3.{text}" for text in properties])
        proxy.shutdown()
    assert "RoleArn=arn:aws:iam::123456789012:role/etl" in asked[0] and "Credential=AKIAOWN" in asked[0]
    assert set(signers) == {"ASIAROLEROLEROLEROLE"}, run.stderr


@pytest.mark.parametrize(
    ("warehouse", "properties", "cause"),
    [
        ("gs://lake/w", {"gcs.encryption-key": "hunter2"}, "cannot follow the setting gcs.encryption-key"),
        ("abfss://lake/w", {}, "container@account"),
        ("abfss://lake@ours.dfs.core.windows.net/w", {"adls.account-name": "theirs"}, "not for ours"),
        ("oss://lake/w", {}, "set oss.endpoint"),
        ("s3://lake/w", {"s3.access-key-id": "a"}, "both keys"),
    ],
)
def test_a_store_that_is_set_up_wrongly_is_never_called(warehouse, properties, cause):
    with pytest.raises(ValueError, match=cause) as refusal:
        icekeel.HadoopCatalog("test", properties, warehouse=warehouse).list_namespaces()
    assert "hunter2" not in str(refusal.value)
