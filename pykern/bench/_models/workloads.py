"""Each model with its input, the same in every process, and how a call of one is timed."""

import statistics
import time
from collections.abc import Callable
from typing import Any

import torch
from torch import nn

from pykern.bench._models import convolutional, transformers

_WARM_CALLS, _FEWEST_CALLS, _SECONDS = 4, 5, 0.5


def _images(batch: int) -> Callable[[], torch.Tensor]:
    return lambda: torch.randn(batch, 3, 224, 224)


def _tokens() -> torch.Tensor:
    return torch.randint(30000, (1, 128))


_WORKLOADS: dict[str, tuple[Callable[[], nn.Module], Callable[[], torch.Tensor]]] = {
    "resnet18": (lambda: convolutional.ResNet((2, 2, 2, 2), False), _images(1)),
    "resnet50": (lambda: convolutional.ResNet((3, 4, 6, 3), True), _images(32)),
    "mobilenetv3": (convolutional.mobilenet_v3, _images(1)),
    "vit": (transformers.ViT, _images(1)),
    "minilm": (transformers.minilm, _tokens),
    "distilgpt2": (transformers.distilgpt2, _tokens),
}


def workload(name: str) -> tuple[nn.Module, torch.Tensor]:
    torch.manual_seed(0)
    make, make_input = _WORKLOADS[name]
    model, x = make(), make_input()
    return calibrated(model, x[:1]), x


def calibrated(model: nn.Module, x: torch.Tensor) -> nn.Module:
    """With the batch statistics of `x`. Without any, the input fades away, and faults with it."""
    for each in model.modules():
        if isinstance(each, nn.BatchNorm2d):
            each.momentum = 1.0
    model.requires_grad_(False).train()(x)
    return model.eval()


def compiled(model: nn.Module) -> Callable[[torch.Tensor], torch.Tensor]:
    import pykern.torch  # noqa: F401 (the peers' processes have no use for it)

    options: Any = {"fallback": False}
    return torch.compile(model, backend="pykern", fullgraph=True, dynamic=False, options=options)


def wall_seconds(call: Callable[[], Any]) -> float:
    """The median time of a warm call."""
    for _ in range(_WARM_CALLS):
        call()
    times: list[float] = []
    while len(times) < _FEWEST_CALLS or sum(times) < _SECONDS:
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return statistics.median(times)
