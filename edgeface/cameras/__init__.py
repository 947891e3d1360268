"""Cameras, streams and video files. `open_feed` in `feed.py` opens any of them."""
