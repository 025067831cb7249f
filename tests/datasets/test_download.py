import socket
from hashlib import sha256
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread

import pytest
from click.testing import CliRunner
from dataset_files import EXPECTED, TU, describe, write_files, zipped

from halting import HaltingError, load_dataset
from halting.cli import main
from halting.datasets import data_directory, download

ZIP = zipped(TU, "T/")
GOOD = (200, ZIP, len(ZIP))
CUT_OFF = (200, ZIP[:100], len(ZIP))


@pytest.fixture(autouse=True)
def no_waiting(monkeypatch):
    monkeypatch.setattr(download, "RETRY_DELAYS", (0, 0))
    monkeypatch.setenv("no_proxy", "127.0.0.1")


@pytest.fixture
def server(monkeypatch):
    """A loopback mirror. `replies` maps a path to (status, body, length)s; the last one repeats."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            http.requested.append(self.path)
            queue = http.replies.get(self.path, [(404, b"", 0)])
            status, body, length = queue.pop(0) if len(queue) > 1 else queue[0]
            self.send_response(status)
            self.send_header("Content-Length", str(length))
            self.end_headers()
            self.wfile.write(body)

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
        ((200, ZIP[:100], 100), "not a zip file, or is cut off", 1),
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
