"""Ctrl-C and SIGTERM, in the command and in a program that uses the library."""

import os
import signal
import subprocess
import sys
import threading

import pytest

from minrisk.cli import main
from minrisk.passes import deadline, thread_pool

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals")

# The real entry point, with a command that says when it is ready and then takes minutes.
COMMAND = """
import hashlib, os, signal, sys, time
from concurrent.futures import ThreadPoolExecutor
import minrisk.cli
from minrisk.__main__ import main
from minrisk.atomic import locked, replacing
from minrisk.cli.output import progress_bar
from minrisk.stopping import uninterrupted

def native():
    print(flush=True)
    hashlib.pbkdf2_hmac("sha512", b"", b"", 10**9)

def pool():
    with ThreadPoolExecutor(1) as threads:
        threads.submit(native).result()

def disguised():
    try:
        print(flush=True)
        time.sleep(300)
    except KeyboardInterrupt:
        raise OSError("interrupted") from None

def swallowed():
    try:
        disguised()
    except OSError:
        pass

def pair():
    with uninterrupted():
        print(flush=True)
        for name in "ab":
            time.sleep(0.4)
            with replacing(name):
                pass

def command(*arguments, **options):
    with progress_bar(), locked("out"), replacing("out") as stream:
        stream.write(b"new")
        globals()[sys.argv[1]]()

signal.signal(signal.SIGINT, getattr(signal, sys.argv[2]))
minrisk.cli.build = lambda: command
sys.exit(main())
"""


@pytest.fixture
def stopped(tmp_path):
    """Start the command, send it signals, and return its status and its standard error."""
    (tmp_path / "out").write_text("old")

    def stop(work, *numbers, sigint="default_int_handler", stderr=subprocess.PIPE):
        command = [sys.executable, "-c", COMMAND, work, sigint]
        options = {"cwd": tmp_path, "env": os.environ | {"TERM": "xterm"}, "stderr": stderr}
        with subprocess.Popen(command, stdout=subprocess.PIPE, **options) as process:
            try:
                process.stdout.readline()
                assert len(os.listdir(tmp_path)) == 3  # with a lock and a draft
                for number in numbers:
                    process.send_signal(number)
                errors = process.communicate(timeout=20)[1]
            finally:
                process.kill()
        assert (tmp_path / "out").read_text() == "old"
        return process.returncode, errors

    return stop


@pytest.mark.parametrize(
    ("work", "name"),
    [("native", "SIGTERM"), ("pool", "SIGINT"), ("disguised", "SIGINT"), ("swallowed", "SIGHUP")],
)
def test_a_signal_ends_any_work_quietly_and_leaves_no_file(stopped, tmp_path, work, name):
    number = getattr(signal, name)
    if number != signal.SIGINT and signal.getsignal(number) == signal.SIG_IGN:
        pytest.skip(f"{name} is ignored here")
    assert stopped(work, number) == (128 + number, b"")
    assert os.listdir(tmp_path) == ["out"]


def test_files_that_belong_together_are_all_written(stopped, tmp_path):
    assert stopped("pair", signal.SIGTERM) == (143, b"")
    assert sorted(os.listdir(tmp_path)) == ["a", "b", "out"]


def test_an_ignored_signal_stays_ignored(stopped):
    assert stopped("disguised", signal.SIGINT, signal.SIGTERM, sigint="SIG_IGN") == (143, b"")


def test_the_cursor_comes_back(stopped):
    ours, theirs = os.openpty()
    assert stopped("native", signal.SIGINT, stderr=theirs)[0] == 130
    shown = os.read(ours, 1 << 20)
    os.close(ours)
    os.close(theirs)
    assert shown.rindex(b"\x1b[?25h") > shown.rindex(b"\x1b[?25l")


def test_a_host_program_keeps_its_handlers(capsys):
    before = [signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)]
    assert main(["--version"]) == 0
    assert [signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)] == before


def test_an_interrupt_leaves_a_pool_at_once_and_its_work_runs_out_of_time():
    begun, left = threading.Event(), threading.Event()

    def work():
        with deadline.within(float("inf")):
            begun.set()
            return left.wait(20), deadline.passed()

    with pytest.raises(KeyboardInterrupt), thread_pool(1) as pool:
        running, waiting = pool.submit(work), pool.submit(work)
        begun.wait(20)
        raise KeyboardInterrupt
    left.set()
    assert running.result() == (True, True)
    assert waiting.cancelled()
