"""Sets of networks side by side."""
