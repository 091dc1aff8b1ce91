"""A summary of each device's days, so that a whole study can be read at once."""
