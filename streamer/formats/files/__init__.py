"""Reads samples from tables and from the exports of apps."""
