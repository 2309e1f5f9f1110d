"""The headline estimates again, under other reasonable choices."""
