"""The command line: the REPL, the script runner and `submit`."""
