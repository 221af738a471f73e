"""Assertions for tests of DataFrame code."""

from sqlrdd.testing.utils import assertDataFrameEqual, assertSchemaEqual

__all__ = ["assertDataFrameEqual", "assertSchemaEqual"]
