"""Timing and comparison, as in `triton.testing`."""
