"""One importer for each platform's dump."""
