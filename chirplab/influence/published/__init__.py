"""The published estimators of influence, `ols` and `iv`. Start at `fit`."""
