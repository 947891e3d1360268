"""Cameras, GPIO and the service manager, each behind one seam."""
