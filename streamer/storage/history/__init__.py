"""The history: every device's timeline, in one SQLite file in the state folder."""
