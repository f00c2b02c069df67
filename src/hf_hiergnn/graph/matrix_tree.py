"""Marginals of a distribution over single-rooted trees (Koo et al., 2007)."""

import torch
from jaxtyping import Bool, Float
from torch import Tensor

# Weights are raised to this share of the largest, so that some tree always exists and the
# inverse keeps about six of float64's sixteen digits.
_SMALLEST_RATIO = 1e-10


def matrix_tree_marginals(
    edge_weights: Float[Tensor, "batch n n"],
    root_weights: Float[Tensor, "batch n"],
    mask: Bool[Tensor, "batch n"] | None = None,
) -> tuple[Float[Tensor, "batch n n"], Float[Tensor, "batch n"]]:
    """Compute each edge's and root's probability, over trees weighted by their parts' product.

    Args:
        edge_weights: Non-negative. `[b, i, j]` weighs i as j's parent, and the diagonal nothing.
        root_weights: Non-negative.
        mask: True for real nodes. The others stay out of the tree and get zeros.

    Returns:
        `(edges, roots)`, shaped and typed like the weights. `edges[b, i, j]` is P(i is the
        parent of j), so `edges.sum(1) + roots` is 1 for each real node.

    Koo et al. replace a row of the Laplacian L by the root weights r. The columns of L sum to
    zero, so adding `u r^T` for any u that sums to 1 gives the same determinant, and a uniform u
    needs no special row. The marginals are the derivatives of its logarithm. Sparse weights make
    the matrix ill-conditioned, so it is inverted in float64.
    """
    if mask is None:
        mask = torch.ones_like(root_weights, dtype=torch.bool)
    _check_shapes(edge_weights, root_weights, mask)
    if not torch.compiler.is_exporting():
        real = mask.to(root_weights.device, torch.bool)
        negative = (edge_weights < 0) & _pairs(real), (root_weights < 0) & real
        if any(found.any() for found in negative):
            raise ValueError("Tree weights must not be negative. Pass weights, not log-scores.")
    return unchecked_marginals(edge_weights, root_weights, mask)


def unchecked_marginals(
    edge_weights: Tensor, root_weights: Tensor, mask: Tensor
) -> tuple[Tensor, Tensor]:
    """`matrix_tree_marginals` without its checks, for which the host would wait on the device."""
    home = root_weights.device
    device = torch.device("cpu") if home.type == "mps" else home  # Apple GPUs have no float64
    real = mask.to(device, torch.bool)

    with torch.autocast(device.type, enabled=False):
        edges = _conditioned(edge_weights.to(device).double(), _pairs(real), dims=(1, 2))
        roots = _conditioned(root_weights.to(device).double(), real, dims=(1,))
        uniform = real.double() / real.sum(1, keepdim=True).clamp(min=1)
        laplacian = torch.diag_embed(edges.sum(1) + ~real) - edges
        inverse = _inverse(laplacian + uniform[:, :, None] * roots[:, None, :])
        edges = edges * (inverse.diagonal(dim1=1, dim2=2)[:, None, :] - inverse.mT)
        roots = roots * (inverse * uniform[:, None, :]).sum(2)
    return _as_probabilities(edges, edge_weights), _as_probabilities(roots, root_weights)


def _pairs(real: Tensor) -> Tensor:
    others = ~torch.eye(real.shape[1], dtype=torch.bool, device=real.device)
    return real[:, :, None] & real[:, None, :] & others


def _check_shapes(edge_weights: Tensor, root_weights: Tensor, mask: Tensor) -> None:
    shape = root_weights.shape
    if len(shape) != 2 or edge_weights.shape != (*shape, shape[1]) or mask.shape != shape:
        given = ", ".join(str(list(each.shape)) for each in (edge_weights, root_weights, mask))
        raise ValueError(f"Expected shapes [batch, n, n], [batch, n] and [batch, n]; got {given}.")


def _conditioned(weights: Tensor, used: Tensor, dims: tuple[int, ...]) -> Tensor:
    """Rescale weights for a stable inverse.

    Every tree has one root and n - 1 edges, so scaling either kind changes no marginal.
    """
    weights = weights.masked_fill(~used, 0)
    largest = weights.detach().amax(dims, keepdim=True)
    scaled = (weights + (largest == 0)) / largest.masked_fill(largest == 0, 1)
    return scaled.clamp(min=_SMALLEST_RATIO) * used


def _inverse(matrices: Tensor) -> Tensor:
    # MKL's batched LU fails on large matrices once torch.set_num_threads has been called.
    if matrices.is_cpu and not torch.compiler.is_exporting() and matrices.shape[-1] > 128:
        return torch.stack([torch.linalg.inv_ex(matrix).inverse for matrix in matrices])
    return torch.linalg.inv_ex(matrices).inverse


def _as_probabilities(marginals: Tensor, weights: Tensor) -> Tensor:
    """Remove rounding error from outside [0, 1], but not from the gradient."""
    marginals = marginals + (marginals.clamp(0, 1) - marginals).detach()
    dtype = weights.dtype if weights.is_floating_point() else torch.get_default_dtype()
    return marginals.to(dtype).to(weights.device)
