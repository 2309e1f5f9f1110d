"""Measures of a network's shape."""
