"""Rewrites of the thread IR."""
