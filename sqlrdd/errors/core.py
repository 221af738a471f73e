"""Errors of the scheduler, the executors and the RDD API."""

from __future__ import annotations

from sqlrdd.errors.classes import (
    IllegalArgumentException,
    PySparkRuntimeError,
    PySparkValueError,
    PythonException,
    SparkRuntimeException,
)


def invalid_master(master: str) -> IllegalArgumentException:
    return IllegalArgumentException(
        "INVALID_MASTER_URL",
        f"'{master}' is not a master that sqlrdd has: give local, local[N], local[*] or local[N,F].",
    )


def no_scratch_space(cause: OSError) -> SparkRuntimeException:
    return SparkRuntimeException(
        "CANNOT_CREATE_SCRATCH_FOLDER", f"No scratch folder could be made: {cause}. Set spark.local.dir to another."
    )


def pyspark_already_imported() -> PySparkRuntimeError:
    return PySparkRuntimeError(
        "PYSPARK_ALREADY_IMPORTED", "The real pyspark is already imported. Call alias_pyspark() before importing it."
    )


def context_stopped() -> PySparkRuntimeError:
    return PySparkRuntimeError("CONTEXT_STOPPED", "This SparkContext has been stopped. Create a new one.")


def only_in_driver(what: str) -> PySparkRuntimeError:
    return PySparkRuntimeError(
        "CONTEXT_ONLY_VALID_ON_DRIVER",
        f"{what} can only be used in the driver, not in a function that runs as a task. "
        "Join the data, or collect and broadcast it.",
    )


def invalid_argument(name: str, value: object, expected: str) -> PySparkValueError:
    return PySparkValueError("INVALID_ARGUMENT", f"`{name}` must be {expected}, not {value!r}.")


def task_raised(stage: int, partition: int, traceback: str) -> PythonException:
    return PythonException("PYTHON_EXCEPTION", f"Task {partition} of stage {stage} failed.\n{traceback.rstrip()}")


def closure_not_picklable(culprit: str, cause: BaseException) -> PySparkRuntimeError:
    return PySparkRuntimeError(
        "TASK_NOT_SERIALIZABLE", f"A function cannot be sent to the executors, because of {culprit}: {cause}"
    )


def result_not_picklable(stage: int, partition: int, cause: BaseException) -> PySparkRuntimeError:
    return PySparkRuntimeError(
        "RESULT_NOT_SERIALIZABLE",
        f"The result of task {partition} of stage {stage} cannot be sent to the driver: {cause}",
    )


def results_too_large(limit: int) -> SparkRuntimeException:
    return SparkRuntimeException(
        "RESULT_TOO_LARGE",
        f"The job's results are larger than spark.driver.maxResultSize ({_size(limit)}). "
        "Write them to files, or raise that setting.",
    )


def out_of_memory(what: str, wanted: int, available: int) -> SparkRuntimeException:
    return SparkRuntimeException(
        "UNABLE_TO_ACQUIRE_MEMORY",
        f"Not enough memory for {what}: it needs {_size(wanted)}, and its task has {_size(available)} left. "
        "Raise the setting sqlrdd.memory, or use more partitions.",
    )


def job_cancelled(job: int, reason: str) -> SparkRuntimeException:
    return SparkRuntimeException("SPARK_JOB_CANCELLED", f"Job {job} was cancelled {reason}.")


def executor_lost(stage: int, partition: int, reason: str) -> SparkRuntimeException:
    return SparkRuntimeException(
        "EXECUTOR_LOST", f"Task {partition} of stage {stage} failed too often. Its last executor {reason}."
    )


def executors_unavailable(reason: str) -> SparkRuntimeException:
    return SparkRuntimeException("EXECUTORS_UNAVAILABLE", f"Executors keep dying before they do any work: {reason}.")


def stage_keeps_failing(stage: int, attempts: int) -> SparkRuntimeException:
    return SparkRuntimeException(
        "STAGE_FAILED",
        f"Stage {stage} could not read its shuffle input in {attempts} attempts in a row. "
        "Check that nothing deletes files under /dev/shm or spark.local.dir.",
    )


def indeterminate_stage(stage: int) -> SparkRuntimeException:
    return SparkRuntimeException(
        "INDETERMINATE_STAGE",
        f"Stage {stage} was rerun after a fault and gave other rows, but the job had already acted on the earlier "
        "ones. Checkpoint the RDD before the shuffle, or make its functions deterministic.",
    )


def task_excluded_everywhere(stage: int, partition: int) -> SparkRuntimeException:
    return SparkRuntimeException(
        "TASK_UNSCHEDULABLE",
        f"Task {partition} of stage {stage} cannot run anywhere: after earlier failures, "
        "spark.excludeOnFailure.enabled excludes every executor.",
    )


def _size(size: int) -> str:
    return f"{size / 2**20:,.1f} MiB" if size >= 2**20 else f"{size:,} bytes"
