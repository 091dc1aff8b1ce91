"""The service's side of the history: writing it, revising it, and carrying on from it."""
