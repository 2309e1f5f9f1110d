"""Assortativity, group mixing and score dynamics."""
