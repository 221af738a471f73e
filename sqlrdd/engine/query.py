"""One query, from its bound plan to its rows."""

from __future__ import annotations

from collections.abc import Callable, Generator, Iterator, Sequence
from contextvars import ContextVar
from functools import cached_property, partial
from typing import Any

import pyarrow as pa

from sqlrdd.collector import with_rare_collections, without_collection
from sqlrdd.columns.arrow import arrow_type, as_type, to_arrow
from sqlrdd.columns.batch import Batch
from sqlrdd.engine.guard import own_errors
from sqlrdd.errors.span import Span
from sqlrdd.operators.operator import Operator, stages_text
from sqlrdd.operators.planner import Planner
from sqlrdd.operators.python import PythonRun, calls_python
from sqlrdd.operators.run import Run
from sqlrdd.optimizer.memory import Optimized, optimize_or_recall
from sqlrdd.optimizer.optimizer import optimize
from sqlrdd.optimizer.templates import located
from sqlrdd.plan.nodes import Columns, Plan
from sqlrdd.plan.text import plan_text
from sqlrdd.rdd.context import SparkContext
from sqlrdd.rdd.rdd import RDD
from sqlrdd.settings.engine import OPTIMIZER_ENABLED
from sqlrdd.settings.setting import Conf
from sqlrdd.warehouse.snapshots import consistent_reads

_PLAIN_TYPES = {pa.large_string(): pa.string(), pa.large_binary(): pa.binary()}

PLANNING: ContextVar[Callable[[Optimized], Operator] | None] = ContextVar("planning", default=None)
"""What takes the planner's place while queries are being profiled."""


class Query:
    """It reads its tables as they are when it is first run or explained."""

    def __init__(self, plan: Plan, context: SparkContext, conf: Conf) -> None:
        self._plan, self._context, self._conf = plan, context, conf
        self.fired_rules: set[str] = set()
        self._spans: Sequence[Span] = ()

    @cached_property
    def _optimized(self) -> Plan:
        return optimize(self._plan, self.fired_rules, OPTIMIZER_ENABLED.read(self._conf))

    @without_collection()
    def _prepared(self, streamed: bool = False, may_recall: bool = True) -> tuple[Operator, PythonRun]:
        """For running, which needs no record of the rules."""
        recalls = may_recall and OPTIMIZER_ENABLED.read(self._conf)
        optimized = optimize_or_recall(self._plan) if recalls else Optimized.of(self._optimized)
        self._spans = optimized.spans
        operators = planning(optimized) if (planning := PLANNING.get()) else Planner(optimized).operators()
        # Smaller partitions would draw other random values.
        streamed = streamed and all(part.deterministic for node in optimized.plan.walk() for part in node.expressions)
        return operators, PythonRun(self._context, self._conf, calls_python(optimized.plan), streamed)

    def run[T](self, consume: Callable[[Iterator[Any]], T]) -> list[T]:
        """What `consume` makes of each partition's Arrow record batches, in the task that computes them."""
        return self.run_batches(partial(_as_records, self._plan.output, consume))

    @with_rare_collections()
    def run_batches[T](self, consume: Callable[[Iterator[Batch]], T]) -> list[T]:
        operators, run = self._prepared()
        try:
            with located(self._spans):
                return run.result_stage(operators.lower(run, ()), partial(_consumed, consume))
        finally:
            run.release()

    def to_arrow(self) -> Any:
        schema = pa.schema([(own.name, _PLAIN_TYPES.get(own.type, own.type)) for own in _schema(self._plan.output)])
        batches = [batch for partition in self.run(list) for batch in partition]
        if schema.names:
            batches = [pa.record_batch(list(map(as_type, batch.columns, schema.types)), schema) for batch in batches]
        return pa.Table.from_batches(batches, schema)

    def to_rdd(self) -> RDD[Any]:
        """An RDD of Arrow record batches. The stages before the last have run by the time it is returned."""
        operators, run = self._prepared(may_recall=False)  # Its errors come later, where nothing could locate them.
        return operators.lower(run, ()).rdd.mapPartitions(partial(_records, self._plan.output))

    def stream(self, together: int | None = None, prefetch: bool = False) -> Generator[Any]:
        """Arrow record batches in order, as they are wanted. The stages before the last run at once.

        The last runs for so many partitions `together`, or for all. With `prefetch` it keeps one such turn ahead.
        """
        from sqlrdd.engine.streaming import streamed

        with own_errors(), consistent_reads():
            operators, run = self._prepared(streamed=together is not None)
            try:
                with located(self._spans):
                    stream = operators.lower(run, ())
            except BaseException:
                run.release()
                raise
        convert = partial(_records, self._plan.output)
        return streamed(run, stream, convert, together or stream.partitions, prefetch, self._spans)

    def optimized_text(self) -> str:
        return plan_text(self._optimized)

    def explain(self, extended: bool = False) -> str:
        sections = {"Analyzed Logical Plan": plan_text(self._plan), "Optimized Logical Plan": self.optimized_text()}
        sections = sections if extended else {}
        sections["Physical Plan"] = stages_text(
            Planner(Optimized.of(self._optimized)).operators(), Run(self._context, self._conf)
        )
        return "\n".join(f"== {title} ==\n{text}\n" for title, text in sections.items())


def _schema(columns: Columns) -> Any:
    return pa.schema([(column.name, arrow_type(column.type)) for column in columns])


def _records(columns: Columns, batches: Iterator[Batch]) -> Iterator[Any]:
    schema = _schema(columns)
    for batch in batches:
        arrays = [to_arrow(batch.columns[column.id], column.type) for column in columns]
        if arrays:
            yield pa.RecordBatch.from_arrays(arrays, schema=schema)
        else:
            yield pa.RecordBatch.from_arrays([pa.nulls(batch.length)], [""]).select([])


def _as_records[T](columns: Columns, consume: Callable[[Iterator[Any]], T], batches: Iterator[Batch]) -> T:
    return consume(_records(columns, batches))


def _consumed[T](consume: Callable[[Iterator[Batch]], T], batches: Iterator[Batch]) -> list[T]:
    return [consume(batches)]
