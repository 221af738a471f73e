"""A session's settings, and which of Spark's it accepts."""

from __future__ import annotations

import re

from sqlrdd.errors import api as errors
from sqlrdd.errors.secrets import hide_names_like
from sqlrdd.settings import core, engine, frames, functions, metastores, nested, python, s3, secrets, sql, warehouse  # noqa: F401 (they fill DECLARED)
from sqlrdd.settings.setting import DECLARED, Conf, Setting
from sqlrdd.storage import access

STATIC = frozenset(
    [warehouse.WAREHOUSE_DIR.key, warehouse.METASTORE.key, "spark.master", *metastores.KEYS]
    + [setting.key for setting in vars(core).values() if isinstance(setting, Setting)]
)

FIXED = {
    "hive.exec.default.partition.name": "__HIVE_DEFAULT_PARTITION__",
    "hive.exec.dynamic.partition": "true",
    "hive.mapred.supports.subdirectories": "false",
    "mapred.input.dir.recursive": "false",
    "mapreduce.input.fileinputformat.input.dir.recursive": "false",
    "spark.sql.ansi.enforceReservedKeywords": "false",
    "spark.sql.caseSensitive": "false",
    "spark.sql.crossJoin.enabled": "true",
    "spark.sql.files.ignoreCorruptFiles": "false",
    "spark.sql.files.ignoreMissingFiles": "false",
    "spark.sql.legacy.timeParserPolicy": "CORRECTED",
    "spark.sql.legacy.ctePrecedencePolicy": "CORRECTED",
    "spark.sql.legacy.followThreeValuedLogicInArrayExists": "true",
    "spark.sql.legacy.histogramNumericPropagateInputType": "true",
    "spark.sql.legacy.literal.pickMinimumPrecision": "true",
    "spark.sql.legacy.viewSchemaBindingMode": "true",
    "spark.sql.legacy.viewSchemaCompensation": "true",
    "spark.sql.optimizer.decorrelateExistsSubqueryLegacyIncorrectCountHandling.enabled": "false",
    "spark.sql.optimizer.optimizeUncorrelatedInSubqueriesInJoinCondition.enabled": "true",
    "spark.sql.optimizer.pullOutNestedDataOuterRefExpressions.enabled": "true",
    "spark.sql.prioritizeOrdinalResolutionInSort.enabled": "true",
    "spark.sql.parquet.binaryAsString": "false",
    "spark.sql.parquet.int96AsTimestamp": "true",
    "spark.sql.parquet.outputTimestampType": "TIMESTAMP_MICROS",
    "spark.sql.parquet.writeLegacyFormat": "false",
    "spark.sql.storeAssignmentPolicy": "ANSI",
    "spark.sql.timestampType": "TIMESTAMP_LTZ",
}
"""Settings that change answers, with the one value that sqlrdd behaves by."""

TUNING = """
    adaptive artifact broadcastTimeout bucketing catalogImplementation cbo codegen debug exchange execution.arrow
    execution.pythonUDF.arrow execution.pythonUDTF.arrow execution.pyspark.udf.simplifiedTraceback
    execution.pyspark.udf.faulthandler
    files.maxPartitionBytes files.maxPartitionNum files.minPartitionNum files.openCostInBytes
    hive.convertMetastoreParquet hive.convertMetastoreOrc hive.convertMetastoreCtas hive.convertMetastoreInsertDir
    orc.impl orc.filterPushdown orc.enableVectorizedReader sources.bucketing csv.filterPushdown
    csv.parser.columnPruning json.filterPushdown hive.filesourcePartitionFileCacheSize hive.metastorePartitionPruning
    inMemoryColumnarStorage join maxPlanStringLength optimizer parquet.aggregatePushdown
    parquet.columnarReaderBatchSize parquet.enableVectorizedReader parquet.filterPushdown
    sources.parallelPartitionDiscovery statistics subexpressionElimination ui
"""
"""What follows `spark.sql.` in settings that only tune Spark's own machinery. They are kept, and have no effect."""

_TUNING = re.compile(rf"spark\.sql\.({'|'.join(map(re.escape, TUNING.split()))})(\.|$)")
_ONLY_FOR_WRITING = re.compile("(?i)write|output|storeAssignment|createHiveTable|NonEmptyLocation")


def check(key: str, value: str) -> None:
    """Any key outside `spark.sql.` and `sqlrdd.` is the user's own variable."""
    access.check(key, value)
    if key in DECLARED:
        DECLARED[key].read({key: value})
        if key == secrets.REDACTION.key:
            hide_names_like(value.strip())
    elif fixed := FIXED.get(key, "false" * key.startswith("spark.sql.legacy.")):  # Old behaviour is off.
        if value.strip().lower() != fixed.lower():
            raise errors.unsupported_setting(key, value, fixed)
    elif key.startswith("sqlrdd."):
        raise errors.unknown_setting(key, DECLARED)
    elif key.startswith("spark.sql.") and not _TUNING.match(key):
        raise errors.unsupported_setting(key, value, None)


def check_view(settings: Conf) -> None:
    """A view that Spark made may have been written under settings that sqlrdd does not behave by."""
    for key, value in settings.items():
        if (key in FIXED or key.startswith("spark.sql.legacy.")) and not _ONLY_FOR_WRITING.search(key):
            check(key, value)


def meaningful(conf: Conf) -> dict[str, str]:
    """The settings that saved SQL keeps, so that it means the same in any session."""
    kept = {key: value for key, value in conf.items() if key.startswith("spark.sql.") and key not in STATIC}
    return kept | {sql.TIME_ZONE.key: sql.TIME_ZONE.read(conf)}


class Configuration:
    """`values` holds what has been set, and stays the same dictionary for the session's life."""

    def __init__(self, initial: Conf) -> None:
        for key, value in initial.items():
            check(key, value)
        self._initial, self.values = dict(initial), dict(initial)

    def get(self, key: str) -> str | None:
        return self.values.get(key, DECLARED[key].default if key in DECLARED else FIXED.get(key))

    def set(self, key: str, value: str) -> None:
        if key not in STATIC:
            check(key, value)
            self.values[key] = value
        elif value != self.get(key):
            raise errors.static_setting(key)

    def unset(self, key: str) -> None:
        if key in STATIC:
            raise errors.static_setting(key)
        self.values.pop(key, None)

    def reset(self, key: str | None) -> None:
        """Back to how the session started. None means every setting."""
        for name in {*self.values, *self._initial} - STATIC if key is None else [key]:
            self.unset(name)
            if name in self._initial:
                self.values[name] = self._initial[name]
