"""Linear layers that say how they start, whatever the backbone's own rule for new weights."""

import torch
from torch import Tensor, nn


class _StartedLinear(nn.Linear):
    def initial_weight(self) -> Tensor:
        raise NotImplementedError

    def initial_values(self) -> dict[str, Tensor]:
        bias = {} if self.bias is None else {"bias": torch.zeros(self.out_features)}
        return {"weight": self.initial_weight(), **bias}


class ZeroLinear(_StartedLinear):
    """Starts at zero, so that a new branch leaves the pretrained function unchanged."""

    def initial_weight(self) -> Tensor:
        return torch.zeros(self.out_features, self.in_features)


class XavierLinear(_StartedLinear):
    """Starts by keeping its input's scale, at any width (Glorot and Bengio, 2010)."""

    def initial_weight(self) -> Tensor:
        return xavier(self.out_features, self.in_features)


class IdentityLinear(_StartedLinear):
    """Starts as the identity or, on several vectors side by side, as their mean."""

    def initial_weight(self) -> Tensor:
        parts = self.in_features // self.out_features
        return torch.eye(self.out_features).repeat(1, parts) / parts


def xavier(rows: int, columns: int) -> Tensor:
    """Draw a matrix from Xavier's normal distribution."""
    return torch.randn(rows, columns) * (2 / (rows + columns)) ** 0.5
