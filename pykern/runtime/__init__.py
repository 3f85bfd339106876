"""Devices, tensors and launches. Nothing outside this package imports wgpu.

It is private, but for the names that `pykern` exports.
"""
