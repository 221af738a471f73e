"""Bars for the stages that are running, drawn once a statement has taken a noticeable time."""

from __future__ import annotations

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from sqlrdd.rdd.status import StatusTracker

_PATIENCE = 0.4
_REFRESH = 0.1


@contextmanager
def stage_progress(tracker: StatusTracker) -> Iterator[None]:
    done = threading.Event()
    thread = threading.Thread(target=_draw, args=[tracker, done], name="sqlrdd-progress", daemon=True)
    try:
        thread.start()
        yield
    finally:
        done.set()
        if thread.is_alive():
            thread.join()


def _draw(tracker: StatusTracker, done: threading.Event) -> None:
    if done.wait(_PATIENCE):
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, SpinnerColumn, TimeElapsedColumn

    columns = SpinnerColumn(), "{task.description}", BarColumn(), TimeElapsedColumn()
    bars = Progress(
        *columns,
        console=Console(stderr=True),
        auto_refresh=False,
        transient=True,
        redirect_stdout=False,
        redirect_stderr=False,
    )
    bar = bars.add_task("Running", total=None)
    with bars:
        while not done.wait(_REFRESH):
            for stage in filter(None, map(tracker.getStageInfo, tracker.getActiveStageIds()[:1])):
                finished, tasks = stage.numCompletedTasks, stage.numTasks
                label = f"Stage {stage.stageId}: {finished}/{tasks} tasks, {stage.numActiveTasks} running"
                # A full bar would stop the clock, and more stages may follow.
                bars.update(bar, description=label, total=tasks, completed=min(finished, tasks - 0.01))
            bars.refresh()
