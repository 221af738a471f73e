"""The logical plan: immutable, fully typed trees in which a column is known by its id."""
