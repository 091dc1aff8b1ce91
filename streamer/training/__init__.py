"""Corpora, fitting, evaluation, and the analysis and selection of features."""
