"""Checks on a scorer."""
