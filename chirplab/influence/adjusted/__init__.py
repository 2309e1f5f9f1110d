"""The adjusted estimator of influence. Start at `fit`."""
