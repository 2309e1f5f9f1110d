"""False positives and power, from effects planted in a platform's own ties and threads."""
