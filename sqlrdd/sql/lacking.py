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
    "DataFrame": """agg alias approxQuantile asTable cache checkpoint coalesce colRegex corr cov createGlobalTempView
        createOrReplaceGlobalTempView crossJoin crosstab cube describe distinct drop dropDuplicates
        dropDuplicatesWithinWatermark drop_duplicates dropna exceptAll executionInfo exists fillna filter foreach
        foreachPartition freqItems groupBy groupby groupingSets hint inputFiles intersect intersectAll isEmpty isLocal
        isStreaming join lateralJoin localCheckpoint mapInArrow mapInPandas melt mergeInto metadataColumn na
        nearestByJoin observe offset orderBy pandas_api persist plot randomSplit registerTempTable repartition
        repartitionById repartitionByRange replace rollup sameSemantics sample sampleBy scalar select selectExpr
        semanticHash sort sortWithinPartitions stat storageLevel subtract summary tail to toDF toJSON toLocalIterator
        transform transpose union unionAll unionByName unpersist unpivot where withColumn withColumnRenamed
        withColumns withColumnsRenamed withMetadata withWatermark writeStream writeTo zip zipWithIndex""",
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
