"""Runs statements: queries through the optimizer and the operators, commands against the catalog."""
