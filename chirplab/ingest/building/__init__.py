"""From the copied rows to the study's agents, posts, documents, ties and ready-made scores."""
