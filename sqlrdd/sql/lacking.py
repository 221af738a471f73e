"""The names that PySpark has and sqlrdd does not, so that using one says so and a misspelling does not."""

from __future__ import annotations

from sqlrdd.errors import api as errors

_NAMES = {
    "sqlrdd.sql": """Catalog Column DataFrameNaFunctions DataFrameStatFunctions DataFrameWriterV2
        Geography Geometry GroupedData HiveContext MergeIntoWriter Observation PandasCogroupedOps SQLContext
        UDFRegistration UDTFRegistration VariantVal Window WindowSpec functions is_remote window""",
    "sqlrdd.sql.types": """CalendarIntervalType CharType Geography GeographyType Geometry GeometryType TimeType
        UserDefinedType VarcharType VariantType VariantVal""",
    "sqlrdd.sql.functions": """bitmap_and_agg bitmap_construct_agg bitmap_or_agg bucket counter_diff days hours
        input_file_block_length input_file_block_start input_file_name months product unwrap_udt years""",
    "Builder": "create remote",
    "SparkSession": """addArtifact addArtifacts addTag catalog clearProgressHandlers clearTags client
        copyFromLocalToFs dataSource emptyDataFrame getTags interruptAll interruptOperation
        interruptTag profile readStream registerProgressHandler removeProgressHandler removeTag streams tvf udf
        udtf""",
    "DataFrameReader": "changes jdbc xml",
    "DataFrameWriter": "clusterBy jdbc xml",
    "DataFrame": """asTable dropDuplicatesWithinWatermark executionInfo mapInArrow mapInPandas mergeInto metadataColumn
        pandas_api plot repartitionById writeStream writeTo""",
    "TableValuedFunction": "collations python_worker_logs variant_explode variant_explode_outer",
}


def in_module(module: str, name: str) -> Exception:
    """Not an AttributeError for a lacking name: `from module import name` would replace its message."""
    if name in _NAMES[module].split():
        return errors.not_implemented(f"{module}.{name}")
    return errors.no_attribute(module, name)


def in_class(owner: str, name: str) -> Exception:
    if name in _NAMES[owner].split():
        return errors.attribute_not_implemented(f"{owner}.{name}")
    return errors.no_attribute(owner, name)
