"""What devices publish: one module a format, and the decoder that tells them apart."""
