"""The default scorer, which runs on this machine."""
