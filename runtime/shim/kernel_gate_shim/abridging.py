"""Stands a few elements in for a large tensor, on its way to the gate: see Value in gate/worker/values.hpp."""

from __future__ import annotations

import sys
from typing import Any, NamedTuple

from . import arrays
from .leaves import Leaf

_WINDOW = 64
_CORNER = 16
_ELEMENTS_AT_ONCE_ON_HOST = 1 << 22  # A narrow dtype is copied to be summed.


def _seems_symmetric(tensor: Any) -> bool:
    if tensor.dim() < 2 or tensor.shape[-1] != tensor.shape[-2]:
        return False
    corner = tensor.detach()[(0,) * (tensor.dim() - 2)][:_CORNER, :_CORNER].double()
    return bool(corner.std() > 0 and (corner - corner.T).abs().max() <= 1e-3 * corner.abs().max())


class Abridger(NamedTuple):
    most_whole: int
    samples: int
    seed: int
    whole: list[str]
    """The paths of those that are never abridged."""

    def shorten(self, leaf: Leaf) -> Any:
        """None for a leaf that travels whole."""
        tensor = leaf.value
        if not arrays.is_plain_tensor(tensor) or tensor.numel() <= self.most_whole or leaf.path in self.whole:
            return None
        if leaf.path.startswith("inputs") and not leaf.path.endswith(".grad") and _seems_symmetric(tensor):
            return None  # The gate could not tell that from samples.
        torch = sys.modules["torch"]
        flat = torch.Tensor.detach(tensor).reshape(-1)
        parts = [flat[self._places(len(flat)).to(flat.device)]]
        return torch.cat(parts + (self._mean_sizes(flat) if flat.is_floating_point() else [])).cpu()

    def _places(self, count: int) -> Any:
        """Of short windows in rising order, with one at each end."""
        torch = sys.modules["torch"]
        windows = self.samples // _WINDOW
        stretch = count // windows
        generator = torch.Generator().manual_seed(self.seed)
        starts = torch.randint(stretch - _WINDOW + 1, (windows,), generator=generator, device="cpu")
        starts += torch.arange(windows, device="cpu") * stretch
        starts[0], starts[-1] = 0, count - _WINDOW
        return (starts[:, None] + torch.arange(_WINDOW, device="cpu")).flatten()

    def _mean_sizes(self, flat: Any) -> list[Any]:
        """Of blocks that cover it all, so that one wrong element between the windows shows too."""
        torch = sys.modules["torch"]
        width = -(-len(flat) // self.samples)
        even = len(flat) // width * width
        blocks = flat[:even].view(-1, width)
        parts = list(blocks.split(_ELEMENTS_AT_ONCE_ON_HOST // width + 1)) if flat.is_cpu else [blocks]
        wide = torch.promote_types(flat.dtype, torch.float32)
        return [
            (torch.linalg.vector_norm(part, 1, dim=1, dtype=wide) / part.shape[1]).to(flat.dtype)
            for part in [*parts, flat[None, even:]]
            if part.numel()
        ]
