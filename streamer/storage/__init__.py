"""All that lasts: the state folder, learners and recordings."""
