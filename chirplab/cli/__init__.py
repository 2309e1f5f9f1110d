"""The command line: parses arguments, shows progress and calls the layer below."""
