"""Platforms with planted effects."""
