"""The options of each step. They import nothing heavy, so that --help is quick."""
