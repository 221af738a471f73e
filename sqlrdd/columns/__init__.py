"""Batches of rows: how they are held, converted from and to Arrow, and sent between processes."""
