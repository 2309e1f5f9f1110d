"""The published formation and persistence STERGMs. Start at `model`."""
