"""A bar for the stage that is running, drawn once a statement has taken a noticeable time."""

from __future__ import annotations

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from sqlrdd.rdd.context import SparkContext

_PATIENCE = 0.4
_REFRESH = 0.1


class StageProgress:
    """One thread keeps watch for the context's life, since starting one would take longer than a quick query does."""

    def __init__(self, context: SparkContext) -> None:
        self._context, self._began = context, 0.0
        self._idle, self._drawing = threading.Event(), threading.Lock()
        self._idle.set()
        threading.Thread(target=self._watch, name="sqlrdd-progress", daemon=True).start()

    @contextmanager
    def shown(self) -> Iterator[None]:
        """Afterwards, the bar is off the screen."""
        try:
            self._began = time.monotonic()
            self._idle.clear()
            yield
        finally:
            self._idle.set()
            with self._drawing:
                pass

    def _watch(self) -> None:
        while not self._context.is_stopped:
            time.sleep(_REFRESH)
            with self._drawing:
                if not self._idle.is_set() and time.monotonic() - self._began > _PATIENCE:
                    self._draw()

    def _draw(self) -> None:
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
        bar, tracker = bars.add_task("Running", total=None), self._context.statusTracker()
        with bars:
            while not self._idle.wait(_REFRESH):
                for stage in filter(None, map(tracker.getStageInfo, tracker.getActiveStageIds()[:1])):
                    finished, tasks = stage.numCompletedTasks, stage.numTasks
                    label = f"Stage {stage.stageId}: {finished}/{tasks} tasks, {stage.numActiveTasks} running"
                    # A full bar would stop the clock, and more stages may follow.
                    bars.update(bar, description=label, total=tasks, completed=min(finished, tasks - 0.01))
                bars.refresh()
