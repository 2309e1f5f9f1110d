"""The study's queries, one named step a file."""
