"""Prints the errors of the recipe "split products" and of float32, against float64. It takes a device."""

import json
import random
import runpy
import sys

import torch

RECIPE = runpy.run_path(sys.argv[1])
DEVICE = sys.argv[2]


def operand(*shape):
    """Of any scale and layout, and sometimes of one sign, whose errors would add up."""
    is_transposed = random.random() < 0.5
    drawn = random.choice([torch.rand, torch.randn])(shape, device=DEVICE) * 10.0 ** random.randint(-12, 12)
    return drawn.mT.contiguous().mT if is_transposed else drawn


def errors(rewritten, plain, *operands):
    truth = plain(*(each.double() for each in operands))
    return [((each(*operands) - truth).norm() / truth.norm()).item() for each in (rewritten, plain)]


def layers(x, weight, bias, other):
    return torch.nn.functional.linear(x, weight, bias).relu() @ other


random.seed(1)
torch.manual_seed(1)
found = {"kernels": []}
for _ in range(6):
    rows, depth, columns = (random.randint(2, 300 if DEVICE == "cpu" else 3000) for _ in range(3))
    batch = random.choice([(), (2,)])
    operands = operand(*batch, rows, depth), operand(*random.choice([(), batch]), depth, columns)
    found["kernels"].append(errors(RECIPE["_split_product"], torch.matmul, *operands))
far_apart = torch.randn(9, 128, device=DEVICE) * 1e34, torch.randn(128, 9, device=DEVICE) * 1e-30
found["kernels"].append(errors(RECIPE["_split_product"], torch.matmul, *far_apart))
if DEVICE == "cuda":
    operands = [
        torch.randn(shape, device=DEVICE) for shape in ((2, 500, 4000), (700, 4000), 700, (2, 700, 900))
    ]
    found["layers"] = errors(RECIPE["_with_split_products"](layers), layers, *operands)
    mapped = torch.vmap(layers, (0, None, None, 0))
    found["mapped"] = errors(RECIPE["_with_split_products"](mapped), mapped, *operands)
    operands[1].requires_grad_()
    found["has_gradient"] = RECIPE["_with_split_products"](layers)(*operands).requires_grad
print(json.dumps(found))
