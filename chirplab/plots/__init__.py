"""Tidy tables to matplotlib axes."""
