"""Labelled recordings, and the folds, examples and trips that are made from them."""
