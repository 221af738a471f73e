"""`--deploy-mode cluster`: handing a command and its files to the cluster, and asking what became of it."""

from __future__ import annotations

import argparse
import json
import os
import shutil
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from sqlrdd.errors import cluster as errors
from sqlrdd.errors.core import no_input
from sqlrdd.rdd.deployment import names_ray
from sqlrdd.rdd.files import local_path
from sqlrdd.settings import core as settings
from sqlrdd.settings.setting import Conf

if TYPE_CHECKING:
    from sqlrdd.executors.ray_jobs import Jobs, Status

ORDERS = "orders.json"
"""The command's words travel in this file, since Ray shows a job's command line, and settings may be secret."""

_FILE_SETTINGS = (settings.FILES, settings.ARCHIVES, settings.PYTHON_FILES)
_DRIVERS_ENVIRONMENT = {"PYTHONHASHSEED": "0", "PYTHONUNBUFFERED": "1"}


class Package:
    """Copies of the files that a command names. In their new paths, `mark` stands for where the package lands."""

    def __init__(self, folder: str) -> None:
        self._folder, self.mark = folder, f"<{os.urandom(8).hex()}>"

    def add(self, path: str) -> str:
        if "://" in path and not path.startswith("file:"):
            return path
        source, alias = local_path(path), ""
        if not os.path.exists(source):
            source, _, alias = source.partition("#")
        if not os.path.exists(source):
            raise no_input(source)
        copy = os.path.join(tempfile.mkdtemp(prefix="file-", dir=self._folder), os.path.basename(source))
        (shutil.copytree if os.path.isdir(source) else shutil.copy)(source, copy)
        return self.mark + copy.removeprefix(self._folder) + (alias and f"#{alias}")


def deploy_program(conf: Conf, arguments: argparse.Namespace) -> int:
    def words(package: Package) -> list[str]:
        return [*["--verbose"] * arguments.verbose, package.add(arguments.script), *arguments.arguments]

    return _deploy(conf, ["submit"], words, arguments.wait)


def deploy_sql(conf: Conf, arguments: argparse.Namespace) -> int:
    if arguments.text is None and arguments.file is None:
        raise errors.invalid_deployment("--deploy-mode cluster has no prompt and no standard input: give -f or -e.")
    if arguments.report:
        raise errors.invalid_deployment("--report writes its page beside the driver, so it needs --deploy-mode client.")

    def words(package: Package) -> list[str]:
        given = [f"--{name}" for name in ("silent", "verbose") if getattr(arguments, name)]
        given += [f"--{name}={value}" for name in ("database", "format") if (value := getattr(arguments, name))]
        given += [word for path in arguments.init for word in ("-i", package.add(path))]
        return [
            *given,
            *(["-e", f" {arguments.text}"] if arguments.file is None else ["-f", package.add(arguments.file)]),
        ]

    return _deploy(conf, [], words, arguments.wait)


def attend(conf: Conf, arguments: argparse.Namespace) -> int:
    """`--status`, `--logs` or `--kill`."""
    jobs = _jobs(conf, "A job in the cluster")
    if arguments.kill is not None:
        jobs.kill(arguments.kill)
        print(_described(jobs.wait(arguments.kill)))
    elif arguments.wait and arguments.logs is not None:
        return _follow(jobs, arguments.logs)
    elif arguments.logs is not None:
        sys.stdout.write(jobs.logs(arguments.logs))
    else:
        status = (jobs.wait if arguments.wait else jobs.status)(arguments.status)
        print(_described(status))
        return _exit_code(status) if arguments.wait else 0
    return 0


def _deploy(conf: Conf, command: Sequence[str], words: Callable[[Package], list[str]], wait: bool) -> int:
    attempts = settings.DRIVER_ATTEMPTS.read(conf) if settings.SUPERVISE.read(conf) else 1
    cores, memory = settings.DRIVER_CORES.read(conf), settings.DRIVER_MEMORY.read(conf)
    name = f"sqlrdd-{time.strftime('%Y%m%d%H%M%S')}-{os.urandom(4).hex()}"
    with tempfile.TemporaryDirectory(prefix="sqlrdd-job-") as folder:
        package, there = Package(folder), {**conf, "spark.master": "ray"}
        there |= {each.key: ",".join(map(package.add, each.read(conf))) for each in _FILE_SETTINGS if each.key in conf}
        line = [*command, *(f"--conf={key}={value}" for key, value in there.items()), *words(package)]
        orders = {"words": line, "mark": package.mark, "directory": os.getcwd(), "attempts": attempts}
        orders["on_any_node"] = bool(cores or memory)
        Path(folder, ORDERS).write_text(json.dumps(orders))
        jobs = _jobs(conf, "--deploy-mode cluster")
        jobs.submit(name, "python -P -m sqlrdd.cli.deployed", folder, _DRIVERS_ENVIRONMENT, cores, memory)
    print(name, file=sys.stderr if wait else sys.stdout, flush=True)
    return _follow(jobs, name) if wait else 0


def _jobs(conf: Conf, purpose: str) -> Jobs:
    master = conf.get("spark.master") or os.environ.get("MASTER", "")
    if not names_ray(master):
        raise errors.needs_ray_master(purpose)
    from sqlrdd.executors.ray_jobs import Jobs

    return Jobs(master)


def _follow(jobs: Jobs, name: str) -> int:
    status = jobs.wait(name, lambda text: print(text, end="", flush=True))
    print(_described(status), file=sys.stderr)
    return _exit_code(status)


def _described(status: Status) -> str:
    if status.state != "FAILED":
        return status.state
    return f"FAILED with exit code {status.exit_code}" if status.exit_code else f"FAILED: {status.message}"


def _exit_code(status: Status) -> int:
    return 0 if status.state == "SUCCEEDED" else max(status.exit_code or 1, 1)
