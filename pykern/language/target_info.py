"""Triton's questions about the target. WebGPU is none of its back ends."""


def is_cuda() -> bool:
    """False."""
    return False


is_hip = is_hip_cdna3 = is_hip_cdna4 = is_cuda


def cuda_capability_geq(major: int, minor: int = 0) -> bool:
    """False."""
    return False
