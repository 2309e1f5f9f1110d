"""A study's folder: logs, weeks, documents, scores and results."""
