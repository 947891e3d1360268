"""The demo: a household of ORL faces, a composed door video, and the real daemon loop on it."""
