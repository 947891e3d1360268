"""Setting up a door and looking after it: boot settings, checks, and transfers over ssh."""
