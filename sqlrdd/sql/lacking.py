"""The names that PySpark has and sqlrdd does not, so that using one says so and a misspelling does not."""

from __future__ import annotations

from typing import NoReturn

from sqlrdd.errors import api as errors

NAMES = {
    "sqlrdd.sql": "DataFrameWriterV2 Geography Geometry MergeIntoWriter VariantVal",
    "sqlrdd.sql.types": "Geography GeographyType Geometry GeometryType VariantType VariantVal",
    "sqlrdd.sql.functions": """bitmap_and_agg bitmap_construct_agg bitmap_or_agg bucket counter_diff days hours
        input_file_block_length input_file_block_start input_file_name months unwrap_udt years""",
    "Builder": "create remote",
    "SparkSession": """clearProgressHandlers client copyFromLocalToFs dataSource interruptOperation profile readStream
        registerProgressHandler removeProgressHandler streams""",
    "DataFrameReader": "changes jdbc xml",
    "DataFrameWriter": "jdbc xml",
    "DataFrame": """dropDuplicatesWithinWatermark executionInfo mergeInto metadataColumn
        pandas_api plot writeStream writeTo""",
    "GroupedData": "applyInPandasWithState transformWithState transformWithStateInPandas",
    "TableValuedFunction": "collations python_worker_logs variant_explode variant_explode_outer",
}


def in_class(owner: str, name: str) -> Exception:
    if name in NAMES.get(owner, "").split():
        return errors.attribute_not_implemented(f"{owner}.{name}")
    return errors.no_attribute(owner, name)


in_module = in_class


def refusing(name: str, what: str) -> type:
    """What a module gives for a name that it lacks. A job may import it, and is told why if it goes on to call it.

    An error at the import would lose its message, since Python writes its own.
    """

    def refuse(*args: object, **named: object) -> NoReturn:
        raise errors.not_implemented(what)

    return type(name, (), {"__new__": refuse, "__doc__": f"{what} is not supported."})
