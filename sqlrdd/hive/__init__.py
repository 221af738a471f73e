"""An existing Hive Metastore as the catalog, shared with Spark and Hive. docs/metastores.md describes it."""
