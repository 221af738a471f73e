"""Rewrites a logical plan into one that gives the same rows for less work."""
