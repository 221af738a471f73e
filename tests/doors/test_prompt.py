"""The prompt, driven through a real terminal. Each step waits for output, never for a time."""

import fcntl
import os
import pty
import re
import select
import struct
import subprocess
import sys
import termios
from contextlib import contextmanager

import pytest

CONTROL_SEQUENCE = re.compile(r"\x1b\[[0-9;?]*[ -/]*[A-Za-z]")
READING_KEYS = "\x1b[?2004h"  # The editor turns bracketed paste on when it starts to read.
PATIENCE = 120
LINES, COLUMNS = 24, 80


class Terminal:
    def __init__(self, descriptor, process):
        self.descriptor, self.process, self.unread = descriptor, process, b""

    def type(self, keys):
        os.write(self.descriptor, keys.encode())

    def until(self, text):
        """What is written up to and including `text`."""
        while text.encode() not in self.unread:
            assert select.select([self.descriptor], [], [], PATIENCE)[0], f"no {text!r} in {self.unread!r}"
            self.unread += os.read(self.descriptor, 65536)
        seen, _, self.unread = self.unread.partition(text.encode())
        return seen.decode() + text

    def enter(self, keys):
        """What is shown until the next prompt."""
        self.type(keys + "\r")
        return CONTROL_SEQUENCE.sub("", self.until(READING_KEYS))


@contextmanager
def opened(folder, *flags):
    ours, theirs = pty.openpty()
    fcntl.ioctl(ours, termios.TIOCSWINSZ, struct.pack("4H", LINES, COLUMNS, 0, 0))
    environment = {key: value for key, value in os.environ.items() if key not in ("COLUMNS", "LINES", "MANPAGER")}
    environment |= {"XDG_STATE_HOME": str(folder), "TERM": "xterm", "PROMPT_TOOLKIT_NO_CPR": "1", "PAGER": "cat"}
    line = [sys.executable, "-m", "sqlrdd", "--master", "local[2]", *flags]
    process = subprocess.Popen(line, cwd=folder, env=environment, preexec_fn=lambda: os.login_tty(theirs))
    os.close(theirs)
    try:
        terminal = Terminal(ours, process)
        terminal.until(READING_KEYS)
        yield terminal
    finally:
        process.kill()
        process.wait()
        os.close(ours)


@pytest.fixture(scope="module")
def terminal(tmp_path_factory):
    with opened(tmp_path_factory.mktemp("prompt")) as terminal:
        terminal.enter("CREATE DATABASE zoo; CREATE TABLE zoo.penguins (flipper_length INT, island STRING);")
        terminal.enter("INSERT INTO zoo.penguins VALUES (181, 'Dream'); CREATE TEMPORARY VIEW kept AS SELECT 6 * 7;")
        yield terminal
        terminal.type("\x04")
        assert terminal.process.wait(PATIENCE) == 0


def test_a_statement_takes_lines_until_its_semicolon(terminal):
    screen = terminal.enter("SELECT 'a;\rb' AS s, -- not here;\r  40 + 2 AS n\r;")
    assert "│ a;\\nb │ 42 │" in screen
    assert re.search(r"1 row in \d+\.\d{3} s", screen)


def test_keywords_are_coloured(terminal):
    terminal.type("SELECT")
    terminal.until("34;1mSELECT")
    terminal.enter(" 1;")


@pytest.mark.parametrize(
    ("typed", "completed", "rest", "answer"),
    [
        ("SELE", "CT", " 5 + 6;", "11 │"),
        ("SELECT levensh", "tein", "('ab', 'abcde');", " 3 │"),
        ("SELECT * FROM zoo.pen", "guins", ";", "│ Dream"),
        ("SELECT 1 + 1 FROM zoo.penguins p WHERE p.fl", "ipper_length", " = 181;", " 2 │"),
    ],
)
def test_completion(terminal, typed, completed, rest, answer):
    terminal.type(f"{typed}\t")
    terminal.until(completed)
    assert answer in terminal.enter(rest)


def test_an_error_points_and_suggests(terminal):
    screen = terminal.enter("SELECT islnd FROM zoo.penguins;")
    assert "Did you mean `island`?" in screen
    assert "|        ^^^^^" in screen


def test_ctrl_c_cancels_the_query_and_keeps_the_session(terminal):
    terminal.type("SELECT max(hash(id)) FROM range(10000000000000);\r")
    terminal.until("tasks, 2 running")
    terminal.type("\x03")
    assert "Cancelled." in terminal.until(READING_KEYS)
    assert " 42 │" in terminal.enter("SELECT * FROM kept;")
    assert " 300000 │" in terminal.enter("SELECT count(DISTINCT id) FROM range(300000);")


def test_a_huge_result_is_cut_to_the_terminal_and_can_be_paged(terminal):
    screen = terminal.enter("SELECT id, repeat('語', 70) AS wide FROM range(10000000000000);")
    rows = [line for line in screen.splitlines() if "…" in line]
    assert len(rows) < LINES
    assert {len(row) + row.count("語") for row in rows} == {COLUMNS}
    assert "Over 1,000 rows" in screen
    assert f"│ 999 │ {'語' * 70} │" in terminal.enter("more")


def test_help_history_and_the_current_database(terminal):
    assert "source FILE" in terminal.enter("help")
    assert "9801" in terminal.enter("SELECT 99 * 99;")
    terminal.until("sqlrdd")
    terminal.type("\x1b[A")
    terminal.until("99")
    assert "9801" in terminal.enter("")
    terminal.enter("USE zoo;")
    terminal.until("(zoo)>")


def test_source_names_the_line_that_failed(terminal, tmp_path):
    (tmp_path / "job.sql").write_text("SELECT 12 * 12;\nSELECT nothing;")
    screen = terminal.enter(f"source {tmp_path}/job.sql")
    assert "144" in screen and "job.sql:2: [UNRESOLVED_COLUMN" in screen


def test_an_engine_that_cannot_load_ends_the_prompt(tmp_path):
    with opened(tmp_path, "--database", "nowhere") as terminal:
        terminal.until("SCHEMA_NOT_FOUND")
        assert terminal.process.wait(PATIENCE) == 1
