"""Spark SQL and RDDs on a Hive warehouse, with no JVM."""
