"""RDDs and the driver that runs them. Nothing here knows of SQL."""
