"""Sends the gate a few elements in the place of a large tensor: see Value in gate/worker/values.hpp."""

from __future__ import annotations

import sys
from typing import Any, NamedTuple

from . import arrays
from .leaves import Leaf

_WINDOW = 64
_ELEMENTS_AT_ONCE = {"cpu": 1 << 18, "cuda": 1 << 25}  # They are copied to be summed.


def _is_symmetric(tensor: Any) -> bool:
    if tensor.dim() < 2 or tensor.shape[-1] != tensor.shape[-2]:
        return False
    matrix = tensor[(0,) * (tensor.dim() - 2)]
    rows, columns = matrix[:_WINDOW].double(), matrix.T[:_WINDOW].double()
    return bool(rows.std() > 0 and (rows - columns).abs().max() <= 1e-3 * rows.abs().max())


def _has_placed_zeros(tensor: Any) -> bool:
    """Or infinities: more than random numbers have by chance, but not all."""
    parts = tensor.reshape(-1).split(_ELEMENTS_AT_ONCE.get(tensor.device.type, tensor.numel()))
    share = int(sum(((part == 0) | ~part.isfinite()).sum() for part in parts)) / tensor.numel()
    return bool((1e-5 if tensor.element_size() > 2 else 5e-3) < share < 1)


class Abridger(NamedTuple):
    most_whole: int
    samples: int
    seed: int
    whole: list[str]
    """The paths of those that are never abridged."""
    inspects: bool

    def is_structured(self, leaf: Leaf) -> bool:
        """In a way that samples may not show. False unless it `inspects`."""
        tensor = leaf.value.detach()
        return self.inspects and (
            _is_symmetric(tensor) or (tensor.is_floating_point() and _has_placed_zeros(tensor))
        )

    def shorten(self, leaf: Leaf) -> Any:
        """None for a leaf that travels whole."""
        tensor = leaf.value
        if not arrays.is_plain_tensor(tensor) or tensor.numel() <= self.most_whole or leaf.path in self.whole:
            return None
        torch = sys.modules["torch"]
        flat = torch.Tensor.detach(tensor).reshape(-1)
        if not flat.is_floating_point():  # The ops below lack most unsigned types.
            flat = flat.view(getattr(torch, f"int{8 * flat.element_size()}"))
        parts = [flat[self._places(len(flat)).to(flat.device)], *self._checksums(flat)]
        return torch.cat(parts).cpu().view(tensor.dtype)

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

    def _checksums(self, flat: Any) -> list[Any]:
        """Of blocks that cover it all. With these weights, a sum has an element's size and error."""
        torch = sys.modules["torch"]
        width = -(-len(flat) // self.samples)
        even = len(flat) // width * width
        generator = torch.Generator().manual_seed(self.seed)
        weights = 2 * torch.randint(64, 128, (width,), generator=generator, device="cpu") + 1
        weights *= 2 * torch.randint(2, (width,), generator=generator, device="cpu") - 1
        if flat.is_floating_point():
            weights = (weights / 256).float() * width**-0.5
        weights = weights.to(flat.device)
        rows = _ELEMENTS_AT_ONCE.get(flat.device.type, len(flat)) // width + 1
        parts = [*flat[:even].view(-1, width).split(rows), flat[None, even:]]
        return [(part * weights[: part.shape[1]]).sum(1).to(flat.dtype) for part in parts if part.numel()]
