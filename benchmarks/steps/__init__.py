"""One module for each step; its `comparisons()` lists what to time."""
