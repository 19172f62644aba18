"""Cursor. It cannot be recorded, so it has no recipe for `verify`."""
