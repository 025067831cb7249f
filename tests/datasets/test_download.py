import socket
import time
import traceback
from base64 import b64encode
from contextlib import suppress
from hashlib import sha256
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread

import pytest
from click.testing import CliRunner
from dataset_files import EXPECTED, TU, describe, write_files, zipped

from halting import HaltingError, load_dataset
from halting.cli import main
from halting.datasets import data_directory, download
from halting.io import http as transfer

ZIP = zipped(TU, "T/")
GOOD = (200, ZIP, len(ZIP))
CUT_OFF = (200, ZIP[:100], len(ZIP))


@pytest.fixture(autouse=True)
def no_waiting(monkeypatch):
    monkeypatch.setattr(transfer, "BACKOFF", 0)
    monkeypatch.setenv("no_proxy", "127.0.0.1")


@pytest.fixture
def server(monkeypatch):
    """A loopback mirror. `replies` maps a path to (status, body, length)s; the last one repeats."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            http.requested.append(self.path)
            queue = http.replies.get(self.path, [(404, b"", 0)])
            status, body, length = queue.pop(0) if len(queue) > 1 else queue[0]
            http.credentials = self.headers["Authorization"]
            self.send_response(status)
            if status == 429:
                self.send_header("Retry-After", "1")
            self.send_header("Content-Length", str(length))
            self.end_headers()
            with suppress(OSError):
                self.wfile.writelines([body] if isinstance(body, bytes) else body)

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as http:
        http.replies, http.requested = {}, []
        monkeypatch.setenv("HALTING_MIRROR", f"http://127.0.0.1:{http.server_port}/")
        Thread(target=http.serve_forever, args=[0.01], daemon=True).start()
        yield http
        http.shutdown()


def stored():
    return sorted(path.name for path in data_directory().rglob("*"))


def run(*arguments):
    return CliRunner().invoke(main, arguments, catch_exceptions=False)


def test_downloads_once_in_any_letter_case_and_records_the_hash(server):
    server.replies["/Toy-set.zip"] = [GOOD]
    data = load_dataset("toy-SET")
    assert (data.name, data.edition, describe(data.graphs)) == ("Toy-set", "tu", EXPECTED)
    assert stored() == ["Toy-set.zip", "Toy-set.zip.sha256"]
    assert sha256(ZIP).hexdigest() in (data_directory() / "Toy-set.zip.sha256").read_text()
    server.requested.clear()
    assert load_dataset("TOY-SET").name == "Toy-set"
    assert server.requested == []


def test_without_a_mirror_the_edition_chooses_the_host(server, monkeypatch):
    root = f"http://127.0.0.1:{server.server_port}"
    monkeypatch.setattr(download, "URLS", {key: f"{root}/{key}/{{name}}" for key in download.URLS})
    monkeypatch.delenv("HALTING_MIRROR")
    for name, edition in [("mutag", None), ("mutag", "tu"), ("D&D", "paper")]:
        with pytest.raises(HaltingError, match="404"):
            load_dataset(name, edition=edition)
    assert server.requested == ["/paper/MUTAG", "/tu/MUTAG", "/tu/DD"]


def test_passing_failures_are_retried(server):
    server.replies["/T.zip"] = [(503, b"", 0), CUT_OFF, GOOD]
    assert describe(load_dataset("T").graphs) == EXPECTED


@pytest.mark.parametrize(
    ("reply", "message", "requests"),
    [
        ((404, b"", 0), "not found (404)", 1),
        ((403, b"", 0), "answered 403", 1),
        ((500, b"", 0), "answered 500", 3),
        (CUT_OFF, "cut off", 3),
        ((200, ZIP[:100], 100), "not a zip", 1),
        ((200, b"<!DOCTYPE html><p>Log in", 24), "web page", 1),
        (GOOD, "is not TU's ENZYMES", 1),
    ],
)
def test_failures_say_what_to_do_and_store_nothing(server, reply, message, requests):
    server.replies["/ENZYMES.zip"] = [reply]
    result = run("download", "enzymes")
    assert result.exit_code == 1
    assert message in result.output
    assert "--mirror" in result.output
    assert len(server.requested) == requests
    assert stored() == []


def test_no_connection():
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        with pytest.raises(HaltingError, match="could not be reached"):
            load_dataset("MUTAG", mirror=f"http://127.0.0.1:{closed.getsockname()[1]}")
    assert stored() == []


def test_a_multigraph_can_be_downloaded_and_is_refused_when_read(server):
    content = zipped(TU | {"T_edge_labels.txt": "7\n9\n8\n8\n7\n7"})
    server.replies["/T.zip"] = [(200, content, len(content))]
    assert run("download", "T").exit_code == 0
    assert "--merge-edges" in run("stats", "T").stderr
    assert run("stats", "T", "--merge-edges").exit_code == 0


def test_paper_edition_is_pinned(tmp_path):
    with pytest.raises(HaltingError, match="SHA-256 differs"):
        load_dataset("MUTAG", mirror=write_files(tmp_path, {"MUTAG.mat": "other"}))
    assert stored() == []


def test_no_member_is_extracted(tmp_path):
    write_files(tmp_path, {"mirror/T.zip": zipped(TU | {"../outside.txt": "x"})})
    load_dataset("T", mirror=tmp_path / "mirror", data_dir=tmp_path / "data")
    files = {path.name for path in tmp_path.rglob("*") if path.is_file()}
    assert files == {"T.zip", "T.zip.sha256"}


def test_damaged_file_is_replaced_only_on_request_and_only_by_a_good_one(server):
    path = write_files(data_directory(), {"T.zip": ZIP[:40] + b"damage" + ZIP[46:]}) / "T.zip"
    damaged = path.read_bytes()
    assert "halting download T --edition tu --force" in run("stats", "T").output
    server.replies["/T.zip"] = [(200, b"<html>", 6), GOOD]
    assert run("download", "T", "--force").exit_code == 1
    assert path.read_bytes() == damaged
    assert "2 graphs" in run("download", "T", "--edition", "tu", "--force").output
    assert path.read_bytes() == ZIP


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["ENZYME"], "Did you mean 'ENZYMES'?"),
        (["../T"], "not a dataset's name"),
        (["T", "--edition", "paper"], "only edition is 'tu'"),
        (["T", "--mirror", "nowhere"], "neither a folder nor"),
    ],
)
def test_wrong_arguments(arguments, message):
    result = run("download", *arguments)
    assert result.exit_code == 1
    assert message in result.output


@pytest.mark.parametrize(
    ("typed", "name"),
    [("IMDB_BINARY", "IMDB-BINARY"), ("ptc-mr", "PTC_MR"), ("proteins-full", "PROTEINS_full")],
)
def test_names_that_differ_by_hyphen_underscore_or_case(server, tmp_path, typed, name):
    server.replies[f"/{name}.zip"] = [GOOD]
    assert load_dataset(typed).name == name
    assert load_dataset(typed, mirror=data_directory(), data_dir=tmp_path).name == name
    with pytest.raises(HaltingError, match=f"Did you mean '{name}'"):
        load_dataset(typed + "S", mirror=tmp_path)


def test_only_capitals_name_the_real_synthetic(server):
    server.replies["/SYNTHETIC.zip"] = [GOOD]
    assert "nothing to download" in run("download", "synthetic").output
    assert "2 graphs" in run("download", "SYNTHETIC").output


def test_retry_after_is_honoured(server, monkeypatch):
    waits = []
    monkeypatch.setattr(time, "sleep", waits.append)
    server.replies["/T.zip"] = [(429, b"", 0), GOOD]
    assert len(load_dataset("T").graphs) == 2
    assert waits == [1]


def drip(chunk):
    for _ in range(50):
        yield chunk
        time.sleep(0.01)


@pytest.mark.parametrize(
    ("limits", "chunk", "message"),
    [
        ({"WINDOW": 0.2}, b"x", "too slow"),
        ({"WINDOW": 0.1, "MOST_SECONDS": 0.2, "LEAST_BYTES": 0}, bytes(10**4), "took more than"),
        ({"MOST_BYTES": 10**4}, bytes(10**4), "passes the limit"),
    ],
    ids=["rate", "time", "size"],
)
def test_a_download_has_limits(server, monkeypatch, limits, chunk, message):
    for name, value in limits.items():
        monkeypatch.setattr(transfer, name, value)
    server.replies["/T.zip"] = [(200, drip(chunk), 10**9)]
    with pytest.raises(HaltingError, match=message):
        load_dataset("T")
    assert stored() == []


@pytest.mark.parametrize("reply", [(404, b"", 0), (401, b"", 0), CUT_OFF, (200, b"<html>", 6)])
@pytest.mark.parametrize(
    "form", ["http://me:hunter2@{}", "ftp://me:hunter2@{}", "me:hunter2@{}", "http://hunter2@{}x"]
)
def test_a_password_is_never_shown(server, reply, form):
    server.replies["/T.zip"] = [reply]
    with pytest.raises(HaltingError, match=r"\*\*\*@127") as caught:
        load_dataset("T", mirror=form.format(f"127.0.0.1:{server.server_port}"))
    assert "hunter2" not in "".join(traceback.format_exception(caught.value))


def test_a_password_is_sent(server):
    server.replies["/T.zip"] = [GOOD]
    load_dataset("T", mirror=f"http://me:a%40b@127.0.0.1:{server.server_port}")
    assert server.credentials == f"Basic {b64encode(b'me:a@b').decode()}"
