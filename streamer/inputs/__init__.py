"""Opens what a user names: a file, an export, or a folder from `run --record`."""
