"""RDDs and the driver that runs them. Nothing here knows of SQL."""

from typing import TYPE_CHECKING

from sqlrdd.lazy import on_first_use

if TYPE_CHECKING:
    from sqlrdd.rdd.barrier import RDDBarrier
    from sqlrdd.rdd.numeric import BoundedFloat
    from sqlrdd.rdd.partitioner import Partitioner, portable_hash
    from sqlrdd.rdd.rdd import RDD, PipelinedRDD

__all__ = ["RDD", "BoundedFloat", "Partitioner", "PipelinedRDD", "RDDBarrier", "portable_hash"]

__getattr__ = on_first_use(
    __name__,
    {
        "sqlrdd.rdd.barrier": "RDDBarrier",
        "sqlrdd.rdd.numeric": "BoundedFloat",
        "sqlrdd.rdd.partitioner": "Partitioner portable_hash",
        "sqlrdd.rdd.rdd": "RDD PipelinedRDD",
    },
)
