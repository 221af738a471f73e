"""Local properties: text that a thread attaches to the jobs that it submits, such as their group."""

from __future__ import annotations

import functools
import threading
from collections.abc import Callable, Mapping
from typing import Any

from sqlrdd.errors import core as errors

JOB_GROUP = "spark.jobGroup.id"
JOB_TAGS = "spark.job.tags"
_DESCRIPTION = "spark.job.description"
_INTERRUPT = "spark.job.interruptOnCancel"


class _OfThread(threading.local):
    properties: Mapping[str, str] = {}  # Replaced and never changed, so that jobs and threads can share it.


_thread = _OfThread()


def local_properties() -> Mapping[str, str]:
    return _thread.properties


def reset_local_properties() -> None:
    _thread.properties = {}


def tags_in(properties: Mapping[str, str]) -> set[str]:
    return set(filter(None, properties.get(JOB_TAGS, "").split(",")))


class JobProperties:
    """The part of SparkContext that sets the calling thread's properties."""

    def setLocalProperty(self, key: str, value: str | None) -> None:
        """None removes the property."""
        others = {name: text for name, text in _thread.properties.items() if name != key}
        _thread.properties = others if value is None else {**others, key: value}

    def getLocalProperty(self, key: str) -> str | None:
        return _thread.properties.get(key)

    def setJobDescription(self, value: str | None) -> None:
        self.setLocalProperty(_DESCRIPTION, value)

    def setInterruptOnCancel(self, interruptOnCancel: bool) -> None:
        """A cancelled job's tasks are stopped either way."""
        self.setLocalProperty(_INTERRUPT, str(interruptOnCancel).lower())

    def setJobGroup(self, groupId: str, description: str, interruptOnCancel: bool = False) -> None:
        self.setLocalProperty(JOB_GROUP, groupId)
        self.setJobDescription(description)
        self.setInterruptOnCancel(interruptOnCancel)

    def getJobTags(self) -> set[str]:
        return tags_in(_thread.properties)

    def addJobTag(self, tag: str) -> None:
        if not tag or "," in tag:
            raise errors.invalid_argument("tag", tag, "some text without a comma")
        self._set_tags(self.getJobTags() | {tag})

    def removeJobTag(self, tag: str) -> None:
        self._set_tags(self.getJobTags() - {tag})

    def clearJobTags(self) -> None:
        self._set_tags(set())

    def _set_tags(self, tags: set[str]) -> None:
        self.setLocalProperty(JOB_TAGS, ",".join(sorted(tags)) or None)


def inheritable_thread_target(f: Any = None) -> Callable[..., Any]:
    """`f`, made to run with this thread's present properties. Given a session instead, it returns that decorator."""
    if not callable(f):
        return inheritable_thread_target
    inherited = _thread.properties

    @functools.wraps(f)
    def with_properties(*args: Any, **kwargs: Any) -> Any:
        _thread.properties = inherited
        return f(*args, **kwargs)

    return with_properties


class InheritableThread(threading.Thread):
    """A thread that begins with the properties of the one that starts it."""

    def __init__(self, target: Callable[..., Any], *args: Any, session: object = None, **kwargs: Any) -> None:
        super().__init__(None, target, *args, **kwargs)

    def start(self) -> None:
        self.run = inheritable_thread_target(self.run)  # type: ignore[method-assign]
        super().start()
