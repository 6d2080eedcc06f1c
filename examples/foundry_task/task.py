"""A KernelFoundry task: the length of each row of a matrix."""

from typing import Callable

import pytest
import torch
from kernelfoundry import TestBase

Kernel = Callable[[torch.Tensor], torch.Tensor]


# [REFERENCE_START]
def reference(x: torch.Tensor) -> torch.Tensor:
    return torch.stack([row.square().sum().sqrt() for row in x])


# [REFERENCE_END]


@pytest.fixture(scope="session")
def kernel(use_reference: bool) -> Kernel:
    if use_reference:
        return reference
    from row_norms import row_norms

    return row_norms


@pytest.fixture(scope="session")
def device() -> str:
    return "cuda" if torch.cuda.is_available() else "cpu"


class TestRowNorms(TestBase):  # type: ignore[misc]
    def test_a_vector_of_one_row(self, kernel: Kernel, device: str) -> None:
        assert kernel(torch.tensor([[3.0, 4.0]], device=device)).tolist() == [5.0]

    @pytest.mark.performance
    @pytest.mark.parametrize("rows", [256, 512])
    def test_speed(
        self, rows: int, kernel: Kernel, device: str, measure_runtime_torch: Callable[..., None]
    ) -> None:
        measure_runtime_torch(kernel, device, args=(torch.randn(rows, 64),))
