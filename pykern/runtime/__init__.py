"""Devices, tensors and launches. Nothing outside this package imports wgpu."""
