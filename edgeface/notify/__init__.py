"""Messages to the owner's phone, through Apprise. See docs/reference/notifications.md.

Only `sender.py` imports Apprise, and it runs as a process of its own.
"""
