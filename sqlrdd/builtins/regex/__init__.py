"""Java's regular expressions: as automata that kernels run, or else translated for Python's `re`."""
