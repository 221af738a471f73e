"""The exceptions that sqlrdd raises. Each carries the name of Spark's error condition."""

from sqlrdd.errors.classes import (
    AnalysisException,
    ArithmeticException,
    DateTimeException,
    IllegalArgumentException,
    NumberFormatException,
    ParseException,
    PySparkAttributeError,
    PySparkException,
    PySparkNotImplementedError,
    PySparkRuntimeError,
    PySparkTypeError,
    PySparkValueError,
    PythonException,
    SparkRuntimeException,
    TempTableAlreadyExistsException,
    UnsupportedOperationException,
)
from sqlrdd.errors.python import PySparkAssertionError

__all__ = [
    "AnalysisException",
    "ArithmeticException",
    "DateTimeException",
    "IllegalArgumentException",
    "NumberFormatException",
    "ParseException",
    "PySparkAssertionError",
    "PySparkAttributeError",
    "PySparkException",
    "PySparkNotImplementedError",
    "PySparkRuntimeError",
    "PySparkTypeError",
    "PySparkValueError",
    "PythonException",
    "SparkRuntimeException",
    "TempTableAlreadyExistsException",
    "UnsupportedOperationException",
]
