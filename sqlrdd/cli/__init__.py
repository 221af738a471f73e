"""The command line: the REPL, the script runner and its report, `check` and `submit`."""
