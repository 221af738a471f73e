"""Runs a part's jobs on each engine in turn, each in a new process, and compares their answers."""

import os
import pickle
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import contextmanager
from fnmatch import fnmatch
from pathlib import Path
from typing import NamedTuple

from benchmarks.answers import agree

ROOT = Path(__file__).resolve().parent.parent
CORES = len(os.sched_getaffinity(0))


class Options(NamedTuple):
    """As `--help` describes them."""

    peers: Path
    sail: Path
    against: list[str] | None
    data: Path
    scale: float
    runs: int
    vary: bool
    only: list[str]
    conf: list[str]
    scripts: list[Path]

    def python(self, engine):
        return {"sqlrdd": Path(sys.executable), "sail": self.sail}.get(engine, self.peers)


class Entrant(NamedTuple):
    label: str
    engine: str
    scale: float
    cores: int = CORES


class Part(NamedTuple):
    name: str
    title: str
    jobs: Callable
    """`jobs(entrant, options, inputs)` starts the engine, in its own process, and gives functions of a `Run` by name.

    Each returns its answer: a list of rows, or None if it has none to compare.
    """
    peers: tuple[str, ...] = ()
    inputs: Callable | None = None
    """`inputs(options, scale)` makes what the jobs read, before any clock starts."""
    rivals: Callable | None = None
    """`rivals(options)` gives the entrants of a part in which sqlrdd is compared with itself."""
    varies: bool = False
    """Whether it has literals for `--vary` to change."""


class Run:
    """One run of one job, which says what counts with `timed`."""

    def __init__(self, number):
        self.number, self.seconds = number, 0.0

    @contextmanager
    def timed(self):
        began = time.perf_counter()
        yield
        self.seconds += time.perf_counter() - began


def wholly_timed(function, *arguments):
    """A job whose answer is the one value that `function` returns."""

    def job(run):
        with run.timed():
            return [(function(*arguments),)]

    return job


def race(part, options):
    """The results, as they are saved. The first entrant is the one that is measured against the others."""
    if part.rivals:
        entrants = part.rivals(options)
    else:
        peers = [peer for peer in options.against or part.peers if peer != "sqlrdd"]
        entrants = [Entrant(engine, engine, options.scale) for engine in ("sqlrdd", *peers)]
    results = [_launch(part, entrant, options) for entrant in entrants]
    ours = {name: job.pop("answers") for name, job in results[0]["jobs"].items()}
    for entrant, result in zip(entrants[1:], results[1:], strict=True):
        for name, job in result["jobs"].items():
            pairs = zip(ours.get(name, ()), job.pop("answers"), strict=False)
            if entrant.scale == entrants[0].scale and not all(agree(*pair) for pair in pairs):
                job["differs"] = True
    return {
        "part": part.name,
        "title": part.title,
        "scale": options.scale,
        "cores": CORES,
        "conf": options.conf,
        "only": options.only,
        "varied": options.vary and part.varies,
        "against_itself": bool(part.rivals),
        "entrants": {entrant.label: result for entrant, result in zip(entrants, results, strict=True)},
    }


def _launch(part, entrant, options):
    inputs, python = part.inputs and part.inputs(options, entrant.scale), options.python(entrant.engine)
    with tempfile.TemporaryDirectory() as scratch:
        # An empty XDG_CACHE_HOME leaves sqlrdd with no compiled kernel.
        environment = {**os.environ, "XDG_CACHE_HOME": scratch, "XDG_STATE_HOME": scratch, "PYTHONPATH": str(ROOT)}
        environment |= {"SPARK_LOCAL_IP": "127.0.0.1", "PYSPARK_PYTHON": str(python), "TZ": "UTC", "LC_ALL": "C.UTF-8"}
        done = subprocess.run(
            [python, "-m", __name__],
            input=pickle.dumps((part.jobs, entrant, options, inputs, time.time())),
            cwd=scratch,
            env=environment,
            capture_output=True,
        )
        if not (results := Path(scratch, "results")).exists():
            sys.exit(f"{done.stderr.decode(errors='replace')[-2000:]}\n{entrant.label} did not finish {part.name}.")
        return pickle.loads(results.read_bytes())


def work():
    """An engine's process. It goes through all the jobs before it runs any of them again."""
    make_jobs, entrant, options, inputs, launched = pickle.load(sys.stdin.buffer)
    jobs = make_jobs(entrant, options, inputs)
    start = time.time() - launched
    wanted = [name for name in jobs if any(fnmatch(name, pattern) for pattern in options.only or "*")]
    results = {name: {"seconds": [], "answers": []} for name in wanted}
    for number in range(options.runs):
        for name, result in results.items():
            try:
                result["answers"].append(jobs[name](run := Run(number)))
                result["seconds"].append(round(run.seconds, 6))
            except Exception as error:
                result["error"] = f"{type(error).__name__}: {error}".splitlines()[0][:200]
    Path("results").write_bytes(pickle.dumps({"start": round(start, 6), "jobs": results}))


if __name__ == "__main__":
    work()
