"""PySpark's second path to its pandas and Arrow UDFs."""
