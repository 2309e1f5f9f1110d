"""Selection from swaps of new ties. Start at `estimate`."""
