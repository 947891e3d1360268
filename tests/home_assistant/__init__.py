"""Checks in a real Home Assistant, not run by `make test`: docs/reference/home-assistant.md."""
