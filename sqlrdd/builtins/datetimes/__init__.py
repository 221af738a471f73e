"""Dates, timestamps and intervals. `declared` imports the modules that declare functions."""
