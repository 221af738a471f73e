"""Physical operators, and their lowering to RDDs."""
