"""Tables as files: reading, caching, writing and committing them."""
