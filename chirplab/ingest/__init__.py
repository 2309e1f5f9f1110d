"""From users' files to checked logs and the study's weekly tables."""
