"""The processes that run tasks. To this layer a task is bytes in and bytes out."""
