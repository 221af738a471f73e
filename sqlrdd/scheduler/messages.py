"""All that the scheduler can be told (events) and all that it can ask for (commands)."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple


class StagePlan(NamedTuple):
    """A stage with one task per partition, to run once its parents are complete.

    A task prefers the executor in slot `preferred[partition]`, or else in slot `partition % slots`.
    A stage that is `pool_only` stays out of the driver even when its job runs there.
    The tasks of a `barrier` stage start together, and if one must run again then all do.
    """

    id: int
    partitions: Sequence[int]
    parents: Sequence[int]
    preferred: Mapping[int, int]
    is_result: bool
    pool_only: bool = False
    barrier: bool = False


class Attempt(NamedTuple):
    """One run of one task. `number` counts the earlier runs of the same task."""

    id: int
    stage: int
    stage_attempt: int
    partition: int
    number: int
    executor: str


class Output(NamedTuple):
    """What the winning attempt of a task gave. The scheduler never looks into `value`."""

    attempt: Attempt
    value: Any


# Events


class JobSubmitted(NamedTuple):
    """`new_stages` are those that the scheduler has not heard of, parents first.

    A job `in_driver` has an executor of its own. One that `has_effects` cannot take back a finished task.
    """

    job: int
    stage: int
    new_stages: Sequence[StagePlan]
    in_driver: bool = False
    has_effects: bool = False


class JobCancelled(NamedTuple):
    """With no `error`, the job ends with the partitions that it has."""

    job: int
    error: BaseException | None


class Succeeded(NamedTuple):
    """Two runs of a map task with the same `checksum` wrote the same rows."""

    attempt: Attempt
    value: Any = None
    checksum: int = 0


class Failed(NamedTuple):
    """A `fatal` error would only happen again."""

    attempt: Attempt
    error: BaseException
    fatal: bool = False


class FetchFailed(NamedTuple):
    """The task could not read the output of the map attempts in `lost`."""

    attempt: Attempt
    lost: Sequence[Attempt]


class ExecutorsAdded(NamedTuple):
    """Executor ids and their slots. A replacement takes over a slot, never an id."""

    slots: Mapping[str, int]


class ExecutorLost(NamedTuple):
    executor: str
    reason: str


class Heartbeat(NamedTuple):
    executor: str


class Tick(NamedTuple):
    now: float


class ShuffleReleased(NamedTuple):
    """Its outputs may go. If `for_good`, no job will need the stage again."""

    stage: int
    for_good: bool = False


Event = (
    JobSubmitted
    | JobCancelled
    | Succeeded
    | Failed
    | FetchFailed
    | ExecutorsAdded
    | ExecutorLost
    | Heartbeat
    | Tick
    | ShuffleReleased
)


# Commands


class StartStage(NamedTuple):
    """The tasks of this stage attempt read `inputs`: each parent's outputs, in map order.

    `revisions` has the parents whose rows have changed in a rerun, and how often.
    """

    stage: int
    stage_attempt: int
    job: int
    tasks: int
    in_driver: bool
    inputs: Mapping[int, Sequence[Output]]
    revisions: Mapping[int, int]


class EndStage(NamedTuple):
    """No more tasks of this stage attempt will be launched."""

    stage: int
    stage_attempt: int
    complete: bool


class Launch(NamedTuple):
    attempt: Attempt


class Kill(NamedTuple):
    """End this executor, which the scheduler has already forgotten, and replace it."""

    executor: str


class Accumulate(NamedTuple):
    """Merge the accumulator updates of a map task. Asked once per partition, however often it is rerun."""

    output: Output


class Discard(NamedTuple):
    """Delete whatever the attempt wrote."""

    attempt: Attempt


class FinishJob(NamedTuple):
    """`outputs` are by partition, and are complete unless there is an `error` or the job was cancelled."""

    job: int
    outputs: Mapping[int, Output]
    error: BaseException | None


Command = StartStage | EndStage | Launch | Kill | Accumulate | Discard | FinishJob
