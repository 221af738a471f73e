"""What the user wrote, as immutable trees with no name resolved. SQL text and DataFrames both build them."""
