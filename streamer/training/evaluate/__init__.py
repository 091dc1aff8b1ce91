"""Scores models on recordings that they were not trained on."""
