"""Feature extractors, and the catalogue that names what they compute."""
