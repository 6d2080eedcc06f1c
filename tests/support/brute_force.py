"""Fails unless two files' `run` agree on many sizes, strides and values. It uses nothing of the audit's."""

import itertools
import random
import runpy
import sys

import torch

SIZES = (1, 2, 3, 31, 32, 33, 63, 64, 65, 127, 128, 129, 200, 257)
VALUES = (
    torch.randn_like,
    torch.rand_like,
    lambda x: 1e-3 * torch.randn_like(x),
    lambda x: 100 * torch.randn_like(x),
    lambda x: -2000 * (1 + torch.rand_like(x)),
)


def draw(inputs, chance, values):
    """The first input is a matrix, and its columns go with the first axis of any other."""
    rows, inner, columns = (chance.choice(SIZES) for _ in range(3))
    shapes = [(rows, inner), *((inner, columns)[: each.dim()] for each in inputs[1:])]
    rooms = [values(torch.empty([2 * size + 1 for size in shape])) for shape in shapes]
    cropped = [room[tuple(slice(1, size + 1) for size in shape)] for room, shape in zip(rooms, shapes)]
    layout = chance.choice([torch.Tensor.contiguous, lambda x: x, lambda x: x.t().contiguous().t()])
    return [layout(each) for each in cropped]


def main():
    right, mutant = map(runpy.run_path, sys.argv[1:])
    chance, made = random.Random(1), right["make_inputs"](1)
    torch.manual_seed(1)
    for values in itertools.islice(itertools.cycle(VALUES), 150):
        inputs = draw(made if isinstance(made, tuple) else [made], chance, values)
        expected, found = right["run"](*inputs), mutant["run"](*inputs)
        torch.testing.assert_close(
            found, expected, rtol=1e-4, atol=1e-4 * expected.square().mean().sqrt().item()
        )


if __name__ == "__main__":
    main()
