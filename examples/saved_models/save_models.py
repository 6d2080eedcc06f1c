"""Saves a small model with a dynamic batch axis. Each side's build runs its own copy of this."""

import torch

torch.manual_seed(0)
model = torch.nn.Sequential(torch.nn.Linear(256, 1024), torch.nn.GELU(), torch.nn.Linear(1024, 256)).eval()
example = (torch.randn(2, 256),)
exported = torch.export.export(model, example, dynamic_shapes=({0: torch.export.Dim("batch")},))
torch.export.save(exported, "mlp.pt2")
torch.onnx.export(exported, f="mlp.onnx", external_data=True)
