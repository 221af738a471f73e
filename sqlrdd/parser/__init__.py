"""From SQL text to the syntax tree. The only package that imports sqlglot."""
