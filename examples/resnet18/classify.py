"""The pretrained ResNet-18 of timm/resnet18.a1_in1k, from the Hugging Face Hub."""

import timm
import torch


def make_inputs(
    batch_size: int, dtype: str = "float32", device: str = "cpu"
) -> tuple[torch.nn.Module, torch.Tensor]:
    images = torch.randn(batch_size, 3, 128, 128, dtype=getattr(torch, dtype), device=device)
    return timm.create_model("resnet18.a1_in1k", pretrained=True).eval().to(images), images


def run(model: torch.nn.Module, images: torch.Tensor) -> torch.Tensor:
    with torch.no_grad():
        return model(images)
