"""From the thread IR to WGSL text."""
