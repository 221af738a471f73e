"""PySpark's path to these names."""

from sqlrdd.rdd.status import SparkExecutorInfo, SparkJobInfo, SparkListener, SparkStageInfo, StatusTracker

__all__ = ["SparkExecutorInfo", "SparkJobInfo", "SparkListener", "SparkStageInfo", "StatusTracker"]
