"""PySpark's path to these names."""

from sqlrdd.sql.udf import ArrowUDFType, PandasUDFType, arrow_udf, pandas_udf

__all__ = ["ArrowUDFType", "PandasUDFType", "arrow_udf", "pandas_udf"]
