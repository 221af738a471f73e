"""Every setting, declared once: its key, default, parser and meaning."""
