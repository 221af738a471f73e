"""Machine code, generated from Python. The only importer of llvmlite."""
