"""What the ops' torch references share."""

import torch


def round_once(exact: torch.Tensor, dtype: torch.dtype) -> torch.Tensor:
    """float64 to the nearest value of a float dtype.

    torch goes to the half types by way of float32, which rounds twice. Rounding that first step to
    odd keeps the second from seeing a tie that was not there.
    """
    if dtype.itemsize >= 4:
        return exact.to(dtype)
    single = exact.float()
    toward_zero = single.view(torch.int32) - (single.abs() > exact.abs()).int()
    return (toward_zero | (single != exact).int()).view(torch.float32).to(dtype)
