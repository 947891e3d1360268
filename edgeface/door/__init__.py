"""Who gets in, and the daemon that acts on it."""
