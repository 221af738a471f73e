"""What is timed. Each module makes `Part`s."""
