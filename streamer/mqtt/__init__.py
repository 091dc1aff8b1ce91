"""A connection to a broker that stays up, its topics, and the embedded broker."""
