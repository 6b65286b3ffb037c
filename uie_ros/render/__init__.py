"""Applies a correction to a frame at its full size."""
