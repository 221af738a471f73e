"""PySpark's path to these names."""

from sqlrdd.rdd.barrier import BarrierTaskContext, BarrierTaskInfo
from sqlrdd.rdd.task_context import TaskContext

__all__ = ["BarrierTaskContext", "BarrierTaskInfo", "TaskContext"]
