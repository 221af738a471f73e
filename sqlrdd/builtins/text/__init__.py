"""How Spark spells one value as text, and reads it back. A reader gives None for text that it cannot read."""
