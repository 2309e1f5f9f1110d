"""A study's folder: its manifest, tables, scores and results."""
