"""What every command does alike: flags, encodings and signals."""

import signal
import subprocess
import sys

import click
import pytest
from click.testing import CliRunner
from experiment_runs import invoke

from halting.cli import main


def commands(group=main, words=()):
    context = click.Context(group)
    for name in group.list_commands(context):
        own = group.get_command(context, name)
        if isinstance(own, click.Group):
            yield from commands(own, (*words, name))
        else:
            yield (*words, name), own


def test_no_flag_keeps_only_its_last_value():
    refused = set()
    for words, command in commands():
        for flag in command.params:
            if isinstance(flag, click.Option) and not (flag.multiple or flag.is_flag):
                output = invoke(*words, flag.opts[-1], "1", f"{flag.opts[0]}=2", code=2)
                assert flag.opts[0] in output and "2 times" in output
                refused.add(flag.opts[0])
    assert {"--id-column", "--seeds", "--results-dir"} < refused
    assert "opposites" in invoke("train", "synthetic", "--normalize", "--no-normalize", code=2)


@pytest.mark.parametrize("encoding", ["cp1252", "cp437"])
def test_symbols_that_an_encoding_lacks_are_spelled_out(encoding):
    runner = CliRunner(charset=encoding)
    result = runner.invoke(main, ["diagnose", "synthetic", "--pairs", "5"], catch_exceptions=False)
    assert result.exit_code == 0 and "lambda" in result.stdout and "\\u" not in result.stdout
    for words, _ in commands():
        assert runner.invoke(main, [*words, "--help"], catch_exceptions=False).exit_code == 0


WRITER = """
import hashlib, time
from halting.cli import interrupts, main
from halting.io.files import atomic_path

def write(**_):
    with atomic_path("out.csv") as temporary:
        temporary.write_text("half")
        print(flush=True)
        {}

interrupts._GRACE_SECONDS = 0.5
main.get_command(None, "stats").callback = write
main(["stats", "synthetic"])
"""


@pytest.mark.parametrize("work", ["time.sleep(99)", "hashlib.pbkdf2_hmac('sha1', b'', b'', 2**30)"])
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_leaves_no_file_even_in_compiled_code(tmp_path, number, work):
    with subprocess.Popen(
        [sys.executable, "-c", WRITER.format(work)],
        cwd=tmp_path,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(number, signal.SIG_DFL),
    ) as process:
        process.stdout.readline()
        assert list(tmp_path.iterdir())
        process.send_signal(number)
        assert b"Traceback" not in process.communicate()[1]
    assert process.returncode == 128 + number and not list(tmp_path.iterdir())
