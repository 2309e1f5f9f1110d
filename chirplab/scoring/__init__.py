"""Traits, scorers and their validation."""
