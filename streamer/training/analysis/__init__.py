"""The statistical study of a corpus's features, and its report."""
