"""Functions of arrays, maps and structs, and of the JSON and CSV text that holds them."""
