"""Errors of the scheduler, the executors and the RDD API."""

from __future__ import annotations

from collections.abc import Iterable

from sqlrdd.errors.classes import (
    AnalysisException,
    IllegalArgumentException,
    PySparkAttributeError,
    PySparkRuntimeError,
    PySparkTypeError,
    PySparkValueError,
    PythonException,
    SparkRuntimeException,
    UnsupportedOperationException,
)


def invalid_master(master: str) -> IllegalArgumentException:
    return IllegalArgumentException(
        "INVALID_MASTER_URL",
        f"'{master}' is not a master that sqlrdd has: give local, local[N], local[*], local[N,F], ray or "
        "ray://HOST:PORT.",
    )


def other_cluster_manager(master: str) -> IllegalArgumentException:
    how = "with KubeRay, as in deploy/" if master.startswith("k8s") else "with `ray start`"
    return IllegalArgumentException(
        "INVALID_MASTER_URL",
        f"'{master}' is not a master that sqlrdd has: its clusters are Ray's. Start one on those machines {how}, "
        "and give --master ray://HOST:PORT. docs/cluster.md has the steps.",
    )


def driver_cannot_move() -> IllegalArgumentException:
    return IllegalArgumentException(
        "INVALID_DEPLOY_MODE", "A running program cannot move to the cluster: use sqlrdd submit --deploy-mode cluster."
    )


def ray_not_installed() -> PySparkRuntimeError:
    return PySparkRuntimeError("PACKAGE_NOT_INSTALLED", "A Ray master needs Ray: install sqlrdd with its extra `ray`.")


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


def wrong_argument_type(name: str, value: object, expected: str) -> PySparkTypeError:
    return PySparkTypeError("INVALID_ARGUMENT_TYPE", f"`{name}` must be {expected}, not a {type(value).__name__}.")


def checked_count(name: str, value: int) -> int:
    if not hasattr(value, "__index__"):
        raise wrong_argument_type(name, value, "an int")
    if value < 1:
        raise invalid_argument(name, value, "at least 1")
    return int(value)


def plain_value_error(message: str) -> ValueError:
    """For where PySpark raises Python's own class."""
    return ValueError(message)


def empty_rdd(action: str) -> ValueError:
    return ValueError(f"RDD is empty, so {action}() has no answer.")


def context_exists(running: str) -> ValueError:
    return ValueError(f"Cannot run multiple SparkContexts at once: stop {running}, or call SparkContext.getOrCreate().")


def needs_jvm(what: str) -> UnsupportedOperationException:
    return UnsupportedOperationException("NEEDS_JVM", f"{what} needs Java classes, and sqlrdd has no JVM.")


def no_such_member(owner: str, name: str) -> AttributeError:
    if "hadoop" in name.lower() or name in ("_jvm", "_jsc", "_jrdd", "_gateway"):
        return PySparkAttributeError("NEEDS_JVM", needs_jvm(f"{owner}.{name}").message)
    if name in ("withResources", "show_profiles", "dump_profiles"):
        return PySparkAttributeError("NOT_IMPLEMENTED", f"{owner}.{name} is not supported.")
    return AttributeError(f"'{owner}' object has no attribute '{name}'")


def no_session_for_rdd() -> PySparkRuntimeError:
    return PySparkRuntimeError("CALL_BEFORE_INITIALIZE", "Create a SparkSession before calling RDD.toDF.")


def not_a_pair(record: object) -> PythonException:
    return PythonException("NOT_A_PAIR", f"An operation by key needs (key, value) pairs, but got {record!r:.200}.")


def cannot_zip(difference: str) -> PySparkValueError:
    return PySparkValueError("CANNOT_ZIP", f"Only RDDs of the same shape can be zipped, and these have {difference}.")


def pipe_failed(command: str, code: int) -> PySparkRuntimeError:
    return PySparkRuntimeError("PIPE_FUNCTION_EXITED", f"The command `{command}` exited with code {code}.")


def storage_level_is_set(level: str) -> UnsupportedOperationException:
    return UnsupportedOperationException(
        "CANNOT_CHANGE_STORAGE_LEVEL", f"This RDD is already persisted as {level}. Call unpersist() first."
    )


def no_checkpoint_folder() -> SparkRuntimeException:
    return SparkRuntimeException("CHECKPOINT_DIRECTORY_NOT_SET", "Call SparkContext.setCheckpointDir() first.")


def broadcast_destroyed() -> SparkRuntimeException:
    return SparkRuntimeException("BROADCAST_DESTROYED", "This broadcast variable was used after destroy().")


def not_in_barrier_stage() -> PySparkRuntimeError:
    return PySparkRuntimeError("NOT_IN_BARRIER_STAGE", "Only the tasks of rdd.barrier() have a BarrierTaskContext.")


def barrier_impossible(partitions: int, tasks: int, executors: int) -> SparkRuntimeException:
    return SparkRuntimeException(
        "BARRIER_STAGE_IMPOSSIBLE",
        f"A barrier stage must run all its {partitions} partitions at once, each as one task, "
        f"but this job has {tasks} tasks and there are {executors} executors.",
    )


def not_a_local_path(path: str) -> UnsupportedOperationException:
    return UnsupportedOperationException("UNSUPPORTED_FILE_SYSTEM", f"{path} is not on the local file system.")


def no_input(path: str) -> AnalysisException:
    return AnalysisException("PATH_NOT_FOUND", f"Input path does not exist: {path}")


def folder_in_input(path: str) -> AnalysisException:
    return AnalysisException("NOT_A_FILE", f"{path} is a folder inside the input. Reach its files with a glob: '*/*'.")


def unreadable_file(path: str, reason: str) -> SparkRuntimeException:
    return SparkRuntimeException("FAILED_READ_FILE", f"{path} cannot be read: {reason}.")


def output_exists(path: str) -> AnalysisException:
    return AnalysisException("PATH_ALREADY_EXISTS", f"Output directory {path} already exists.")


def cannot_write(path: str, cause: OSError) -> SparkRuntimeException:
    return SparkRuntimeException("FAILED_WRITE_FILE", f"{path} cannot be written: {cause.strerror}.")


def cannot_add(path: str, reason: str) -> SparkRuntimeException:
    return SparkRuntimeException("CANNOT_ADD_FILE", f"{path} cannot be added: {reason}.")


def unknown_codec(name: str, known: Iterable[str]) -> IllegalArgumentException:
    return IllegalArgumentException(
        "CODEC_NOT_AVAILABLE",
        f"sqlrdd has no codec {name}. Of org.apache.hadoop.io.compress it has {', '.join(known)}.",
    )


def not_writable(value: object, expected: str) -> PySparkTypeError:
    return PySparkTypeError("NOT_WRITABLE", f"A SequenceFile cannot hold {value!r:.200}: it must be {expected}.")


def no_rows_to_infer_from() -> PySparkValueError:
    return PySparkValueError("CANNOT_INFER_EMPTY_SCHEMA", "There is no row to infer types from. Give a schema.")


def not_a_row(value: object) -> PySparkTypeError:
    return PySparkTypeError(
        "CANNOT_INFER_SCHEMA_FOR_TYPE", f"{value!r:.200} is not a row. Put each value in a tuple, or give a schema."
    )


def cannot_determine_type(field: str) -> PySparkValueError:
    return PySparkValueError("CANNOT_DETERMINE_TYPE", f"`{field}` has no value to infer its type from. Give a schema.")


def cannot_merge_types(field: str, classes: Iterable[str]) -> PySparkTypeError:
    return PySparkTypeError("CANNOT_MERGE_TYPE", f"`{field}` has values of different types: {', '.join(classes)}.")


def cannot_accept(field: str, value: object, sql_type: str) -> PySparkTypeError:
    return PySparkTypeError(
        "FIELD_DATA_TYPE_UNACCEPTABLE_WITH_NAME",
        f"`{field}` has {value!r:.200}, a {type(value).__name__}, which cannot be {sql_type}.",
    )


def value_out_of_range(field: str, value: object, sql_type: str) -> PySparkValueError:
    return PySparkValueError("VALUE_OUT_OF_BOUNDS", f"`{field}` has {value!r:.200}, which {sql_type} cannot hold.")


def field_not_nullable(field: str) -> PySparkValueError:
    return PySparkValueError("FIELD_NOT_NULLABLE_WITH_NAME", f"`{field}` is not nullable, but has None.")


def field_not_inferred(field: str) -> PySparkValueError:
    return PySparkValueError(
        "FIELD_NOT_INFERRED", f"`{field}` is not in the rows that the schema was inferred from. Give a schema."
    )


def wrong_row_length(what: str, given: int, fields: int) -> PySparkValueError:
    return PySparkValueError("FIELD_STRUCT_LENGTH_MISMATCH", f"{what} has {given} items, for {fields} fields.")


def task_raised(stage: int, partition: int, traceback: str) -> PythonException:
    return PythonException("PYTHON_EXCEPTION", f"Task {partition} of stage {stage} failed.\n{traceback.rstrip()}")


def closure_not_picklable(culprit: str, cause: BaseException) -> PySparkRuntimeError:
    return PySparkRuntimeError(
        "TASK_NOT_SERIALIZABLE", f"A function or a value cannot be sent to the executors, because of {culprit}: {cause}"
    )


def record_not_picklable(cause: BaseException) -> PySparkRuntimeError:
    return PySparkRuntimeError("RECORD_NOT_SERIALIZABLE", f"A record cannot be shuffled or stored: {cause}")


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


def count_changed(partition: int) -> SparkRuntimeException:
    return SparkRuntimeException(
        "INDETERMINATE_STAGE",
        f"Partition {partition} no longer has as many records as zipWithIndex counted, so indexes would repeat or be "
        "skipped. Checkpoint the RDD first, or make its functions deterministic.",
    )


def task_excluded_everywhere(stage: int, partition: int) -> SparkRuntimeException:
    return SparkRuntimeException(
        "TASK_UNSCHEDULABLE",
        f"Task {partition} of stage {stage} cannot run anywhere: after earlier failures, "
        "spark.excludeOnFailure.enabled excludes every executor.",
    )


def _size(size: int) -> str:
    return f"{size / 2**20:,.1f} MiB" if size >= 2**20 else f"{size:,} bytes"


def rows_already_given(partition: int) -> SparkRuntimeException:
    message = f"The task for partition {partition} failed after some of its rows were given out. Run the query again."
    return SparkRuntimeException("RESULT_INTERRUPTED", message)
