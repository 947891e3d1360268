"""Checks on emulated arm64 Debian. `make test` leaves them out; see docs/reference/install.md."""
