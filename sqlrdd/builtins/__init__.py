"""Every SQL function and operator, each declared once: its names, its typing and its implementation."""
