"""Spark SQL and RDDs on a Hive warehouse, with no JVM. The public names are PySpark's."""

from typing import TYPE_CHECKING

from sqlrdd.lazy import on_first_use

if TYPE_CHECKING:
    from sqlrdd.dbapi import connect
    from sqlrdd.rdd.accumulators import Accumulator, AccumulatorParam
    from sqlrdd.rdd.added_files import SparkFiles
    from sqlrdd.rdd.alias import alias_pyspark
    from sqlrdd.rdd.barrier import BarrierTaskContext, BarrierTaskInfo, RDDBarrier
    from sqlrdd.rdd.broadcast import Broadcast
    from sqlrdd.rdd.conf import SparkConf
    from sqlrdd.rdd.context import SparkContext
    from sqlrdd.rdd.properties import InheritableThread, inheritable_thread_target
    from sqlrdd.rdd.rdd import RDD
    from sqlrdd.rdd.status import SparkExecutorInfo, SparkJobInfo, SparkListener, SparkStageInfo, StatusTracker
    from sqlrdd.rdd.storage import StorageLevel
    from sqlrdd.rdd.task_context import TaskContext
    from sqlrdd.serializers import CPickleSerializer, MarshalSerializer
    from sqlrdd.sql.row import Row

__all__ = [
    "RDD",
    "Accumulator",
    "AccumulatorParam",
    "BarrierTaskContext",
    "BarrierTaskInfo",
    "Broadcast",
    "CPickleSerializer",
    "InheritableThread",
    "MarshalSerializer",
    "RDDBarrier",
    "Row",
    "SparkConf",
    "SparkContext",
    "SparkExecutorInfo",
    "SparkFiles",
    "SparkJobInfo",
    "SparkListener",
    "SparkStageInfo",
    "StatusTracker",
    "StorageLevel",
    "TaskContext",
    "alias_pyspark",
    "connect",
    "inheritable_thread_target",
]

__version__ = "4.3.0"
"""The release of Spark whose answers sqlrdd gives, since that is what scripts ask for by this name."""

__getattr__ = on_first_use(
    __name__,
    {
        "sqlrdd.dbapi": "connect",
        "sqlrdd.rdd.accumulators": "Accumulator AccumulatorParam",
        "sqlrdd.rdd.added_files": "SparkFiles",
        "sqlrdd.rdd.alias": "alias_pyspark",
        "sqlrdd.rdd.barrier": "BarrierTaskContext BarrierTaskInfo RDDBarrier",
        "sqlrdd.rdd.broadcast": "Broadcast",
        "sqlrdd.rdd.conf": "SparkConf",
        "sqlrdd.rdd.context": "SparkContext",
        "sqlrdd.rdd.properties": "InheritableThread inheritable_thread_target",
        "sqlrdd.rdd.rdd": "RDD",
        "sqlrdd.rdd.status": "SparkExecutorInfo SparkJobInfo SparkListener SparkStageInfo StatusTracker",
        "sqlrdd.rdd.storage": "StorageLevel",
        "sqlrdd.rdd.task_context": "TaskContext",
        "sqlrdd.serializers": "CPickleSerializer MarshalSerializer",
        "sqlrdd.sql.row": "Row",
    },
)
