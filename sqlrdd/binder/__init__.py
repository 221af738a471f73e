"""From the syntax tree to a logical plan: names become column ids, and every expression gets its type."""
