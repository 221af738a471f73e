"""The metastore: what is known of databases, tables and partitions, apart from their files."""
