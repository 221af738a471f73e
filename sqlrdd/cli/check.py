"""`sqlrdd check`: which statements of some scripts would be refused, and why. Nothing is run or written."""

from __future__ import annotations

import argparse
import os
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from sqlrdd.cli.flags import Parser, add_application_flags, add_sql_flags, settings_of
from sqlrdd.cli.runner import Script, ScriptFailed, is_exit, is_source, open_session, sourced
from sqlrdd.engine.rehearsal import Rehearsal, is_about_surroundings
from sqlrdd.engine.scripts import split_statements
from sqlrdd.errors import PySparkException
from sqlrdd.errors import core as errors

_SUFFIXES = (".sql", ".hql")


class _Verdict(NamedTuple):
    """Of one statement. With no `errors` it is accepted."""

    file: str
    line: int
    errors: Sequence[PySparkException]

    @property
    def is_refusal(self) -> bool:
        return not all(map(is_about_surroundings, self.errors))


class _Postponed(Exception):
    pass


def check(argv: Sequence[str]) -> int:
    arguments = _parser().parse_args(argv)
    files = list(dict.fromkeys(file for path in arguments.paths for file in _scripts_at(path)))
    with open_session(settings_of(arguments), None) as session:
        by_file = _check_all(Rehearsal(session, arguments.database), files)
    verdicts = [verdict for file in files for verdict in by_file[file]]
    refused = [verdict for verdict in verdicts if verdict.is_refusal]
    unchecked = [verdict for verdict in verdicts if verdict.errors and not verdict.is_refusal]
    if unchecked:
        print("Not fully checked, for lack of a table, a file or a variable:")
        for file, line, (error, *_) in unchecked:
            print(f"  {ScriptFailed(error, file, line)}".partition("\n")[0])
        print()
    for file, line, reasons in refused:
        print(*(ScriptFailed(error, file, line) for error in reasons), sep="\n", end="\n\n")
    for condition, count in Counter(error.condition for each in refused for error in each.errors).most_common():
        print(f"{count:>5}  {condition}")
    accepted = len(verdicts) - len(refused) - len(unchecked)
    counted = f"{len(verdicts)} statement{'s' * (len(verdicts) != 1)} in {len(files)} file{'s' * (len(files) != 1)}"
    print(f"{counted}: {accepted} accepted, {len(refused)} refused, {len(unchecked)} not fully checked.")
    return 1 if refused else 0


def _scripts_at(path: str) -> list[str]:
    if not os.path.isdir(path):
        if not os.path.exists(path):
            raise errors.no_input(path)
        return [path]
    found = sorted(str(file) for file in Path(path).rglob("*") if file.suffix.lower() in _SUFFIXES and file.is_file())
    if not found:
        raise errors.unreadable_file(path, "it holds no .sql or .hql files")
    return found


def _check_all(rehearsal: Rehearsal, files: list[str]) -> dict[str, list[_Verdict]]:
    """A file that lacks a table is taken back, and tried again after the others, since one of them may make it."""
    by_file: dict[str, list[_Verdict]] = {file: [] for file in _sourced_among(rehearsal, files)}
    may_wait = True
    while waiting := [file for file in files if file not in by_file]:
        for file in waiting:
            with suppress(_Postponed), rehearsal.new_session():
                verdicts = list(_check_file(rehearsal, file))
                if may_wait and any("NOT_FOUND" in error.condition for each in verdicts for error in each.errors):
                    raise _Postponed
                by_file[file] = verdicts
        may_wait = any(file in by_file for file in waiting)
    return by_file


def _sourced_among(rehearsal: Rehearsal, files: list[str]) -> list[str]:
    """These are checked where they are sourced, and not again on their own."""
    sourced_paths: set[str] = set()
    for file in files:
        if os.path.realpath(file) not in sourced_paths:  # Of files that source each other, one must stay.
            with suppress(PySparkException):
                for text, _, _ in split_statements(Script.read(file).text):
                    if is_source(text):
                        sourced_paths.add(os.path.realpath(sourced(text, rehearsal.session, [file]).name))
    return [file for file in files if os.path.realpath(file) in sourced_paths]


def _check_file(rehearsal: Rehearsal, file: str) -> Iterator[_Verdict]:
    try:
        script = Script.read(file)
    except PySparkException as error:
        yield _Verdict(file, 1, [error])
    else:
        yield from _check_script(rehearsal, script, [file])


def _check_script(rehearsal: Rehearsal, script: Script, within: list[str]) -> Iterator[_Verdict]:
    for text, line, _ in split_statements(script.text):
        if is_exit(text):
            return
        if not is_source(text):
            yield _Verdict(script.name, line, rehearsal.objections(text))
            continue
        try:
            inner = sourced(text, rehearsal.session, within)
        except PySparkException as error:
            yield _Verdict(script.name, line, [error])
        else:
            yield from _check_script(rehearsal, inner, [*within, inner.name])


def _parser() -> argparse.ArgumentParser:
    description = "List the statements that sqlrdd would refuse, without running them. The exit status is 1 if any."
    parser = Parser("sqlrdd check", description=description, allow_abbrev=False)
    parser.add_argument("paths", nargs="+", metavar="PATH", help="a script, or a folder of .sql and .hql files")
    add_sql_flags(parser)
    add_application_flags(parser)
    return parser
