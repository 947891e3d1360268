"""Recognising a face, checking that it is live, and making templates. It all runs on a Pi."""
