"""Variables that tasks add to and only the driver reads."""

from __future__ import annotations

import copy
import sys
import threading
import weakref
from collections.abc import Mapping
from itertools import count
from typing import Any, Self

from sqlrdd.errors import core as errors
from sqlrdd.rdd.task import Pickled, unpickled
from sqlrdd.rdd.task_context import TaskContext

_ids = count()
_in_driver: weakref.WeakValueDictionary[int, Accumulator[Any]] = weakref.WeakValueDictionary()
_merging = threading.RLock()


class AccumulatorParam[T]:
    """How the values of an accumulator add up."""

    def zero(self, value: T) -> T:
        """The value that adds nothing, in the shape of `value`."""
        raise NotImplementedError

    def addInPlace(self, value1: T, value2: T) -> T:
        """The sum, for which `value1` may be reused."""
        raise NotImplementedError


class AddingAccumulatorParam(AccumulatorParam[Any]):
    """For anything that has `+=`."""

    def __init__(self, zero_value: Any) -> None:
        self.zero_value = zero_value

    def zero(self, value: Any) -> Any:
        return self.zero_value

    def addInPlace(self, value1: Any, value2: Any) -> Any:
        value1 += value2
        return value1


class Accumulator[T]:
    """Each partition of a stage counts once, however often faults make its task run."""

    def __init__(self, value: T, accum_param: AccumulatorParam[T]) -> None:
        self.aid, self.accum_param, self._value = next(_ids), accum_param, value
        _in_driver[self.aid] = self

    @property
    def value(self) -> T:
        if TaskContext.get():
            raise errors.only_in_driver("An accumulator's value")
        return self._value

    @value.setter
    def value(self, value: T) -> None:
        if TaskContext.get():
            raise errors.only_in_driver("An accumulator's value")
        self._value = value

    def add(self, term: T) -> None:
        with _merging:
            if task := TaskContext.get():
                updates = task.accumulator_updates
                total = updates[self.aid] if self.aid in updates else copy.deepcopy(self.accum_param.zero(self._value))
                updates[self.aid] = self.accum_param.addInPlace(total, term)
            else:
                self._value = self.accum_param.addInPlace(self._value, term)

    def __iadd__(self, term: T) -> Self:
        self.add(term)
        return self

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_value": self.accum_param.zero(self._value)}

    def __str__(self) -> str:
        return str(self._value)

    def __repr__(self) -> str:
        return f"Accumulator<id={self.aid}, value={self._value}>"


def merge_updates(updates: Mapping[int, Any] | Pickled | None) -> None:
    """Add one task's updates. As in Spark, a merge that fails is reported and fails no job."""
    try:
        terms = unpickled(updates) or {}
    except Exception as error:
        print(f"sqlrdd: a task's accumulator updates could not be read: {error!r}", file=sys.stderr)
        return
    for aid, term in terms.items():
        if accumulator := _in_driver.get(aid):
            try:
                with _merging:
                    accumulator._value = accumulator.accum_param.addInPlace(accumulator._value, term)
            except Exception as error:
                print(f"sqlrdd: accumulator {aid} could not be updated: {error!r}", file=sys.stderr)
