"""The 376 features after Urbančič (2018). docs/features.md gives every formula."""
