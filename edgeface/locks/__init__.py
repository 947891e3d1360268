"""The lock: when it opens and closes, the hardware that moves it, and the thread that drives it."""
