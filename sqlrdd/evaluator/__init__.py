"""Computes bound expressions over batches."""
