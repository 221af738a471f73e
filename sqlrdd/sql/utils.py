"""Where PySpark jobs have long imported the exceptions from."""

from sqlrdd.errors import AnalysisException, IllegalArgumentException, ParseException, PythonException

__all__ = ["AnalysisException", "IllegalArgumentException", "ParseException", "PythonException", "is_remote"]


def is_remote() -> bool:
    """There is no Spark Connect."""
    return False
