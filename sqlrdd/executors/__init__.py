"""The processes that run tasks. To this layer a task is a message and its reply."""
