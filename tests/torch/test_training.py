"""Gradients, statistics and dropout."""

import copy

import pytest
import torch
import torch.nn.functional as F
from compiling import compiled, transfers
from torch import nn


class SpatialTransformer(nn.Module):
    def __init__(self):
        super().__init__()
        self.locate = nn.Sequential(nn.Flatten(), nn.Linear(144, 6), nn.Tanh())
        self.classify = nn.Sequential(
            nn.Conv2d(1, 4, 3, bias=False),
            nn.BatchNorm2d(4),
            nn.ReLU(),
            nn.MaxPool2d(2),
            nn.Flatten(),
            nn.Linear(100, 3),
        )

    def forward(self, x, labels):
        theta = torch.eye(2, 3) + 0.1 * self.locate(x).view(-1, 2, 3)
        grid = F.affine_grid(theta, x.shape, align_corners=False)
        return F.cross_entropy(self.classify(F.grid_sample(x, grid, align_corners=False)), labels)


class Language(nn.Module):
    def __init__(self):
        super().__init__()
        self.table = nn.Embedding(20, 16, padding_idx=0)
        self.layer = nn.TransformerEncoderLayer(16, 2, 32, 0.0, "gelu", batch_first=True)

    def forward(self, ids, labels):
        logits = self.layer(self.table(ids)) @ self.table.weight.t()
        return F.cross_entropy(logits.flatten(0, 1), labels.flatten())


def losses(model, function, inputs):
    optimiser, found = torch.optim.SGD(model.parameters(), lr=0.02, momentum=0.5), []
    for _ in range(5):
        optimiser.zero_grad()
        found.append(function(*inputs))
        found[-1].backward()
        optimiser.step()
    return found


@pytest.mark.parametrize(
    ("kind", "inputs"),
    [
        (SpatialTransformer, lambda: (torch.randn(6, 1, 12, 12), torch.arange(6) % 3)),
        (Language, lambda: torch.randint(20, (2, 3, 7)).unbind()),
    ],
)
def test_it_trains_as_eager_does(kind, inputs):
    ours, batch = kind(), inputs()
    theirs = copy.deepcopy(ours)
    found, wanted = losses(ours, compiled(ours), batch), losses(theirs, theirs, batch)
    assert found[-1] < found[0]
    torch.testing.assert_close(
        (found, ours.state_dict()), (wanted, theirs.state_dict()), rtol=1e-4, atol=1e-4
    )


def test_what_is_saved_stays_on_the_device():
    fast, x = compiled(lambda x: (x @ x).tanh().matmul(x).sum()), torch.randn(8, 8)
    fast(x.requires_grad_()).backward()
    # x and the loss, then their gradients.
    assert transfers(lambda: fast(x).backward(), with_grad=True) == 4


def test_two_passes_before_their_backward():
    def function(x):
        return (x @ x).sin().sum()

    fast, inputs = compiled(function), [torch.randn(4, 4, requires_grad=True) for _ in range(2)]
    found, wanted = (torch.autograd.grad(sum(map(f, inputs)), inputs) for f in (fast, function))
    torch.testing.assert_close(found, wanted, rtol=1e-4, atol=1e-4)


def test_dropout():
    fast, x = compiled(lambda x: F.dropout(x, 0.25)), torch.ones(20_000, requires_grad=True)
    torch.manual_seed(1)
    first, second = fast(x), fast(x)
    assert first.unique().tolist() == pytest.approx([0, 4 / 3])
    assert float((first == 0).float().mean()) == pytest.approx(0.25, abs=0.015)
    assert float(((first == 0) & (second == 0)).float().mean()) == pytest.approx(1 / 16, abs=0.01)
    assert torch.equal(torch.autograd.grad(first.sum(), x)[0], first)
    torch.manual_seed(1)
    assert torch.equal(fast(x), first)


@pytest.mark.parametrize("axis", [0, 2])
def test_weight_norm(axis):
    model = nn.utils.parametrizations.weight_norm(nn.Conv1d(2, 3, 4), dim=axis)
    x, dy = torch.randn(1, 2, 6), torch.randn(1, 3, 3)
    found, wanted = (
        torch.autograd.grad(each(x), [*model.parameters()], dy) for each in (compiled(model), model)
    )
    torch.testing.assert_close(found, wanted)
