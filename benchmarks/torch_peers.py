"""The DNT paper transcribed literally, and stock fine-tuning and inference.

On a CPU they are in float32. On a GPU they get bfloat16 and loader processes, as is usual there.
"""

from pathlib import Path
from typing import Any

import numpy as np
import timm
import torch
from PIL import Image
from torch import Tensor, nn
from torch.nn import functional
from torch.utils.data import DataLoader, Dataset
from torchvision.transforms import v2

from .peers import compute_skimage_histograms

WEIGHTS_TAG = "densenet121.tv_in1k"
TO_NORMALISED_TENSOR = [
    v2.ToImage(),
    v2.ToDtype(torch.float32, True),
    v2.Normalize((0.485, 0.456, 0.406), (0.229, 0.224, 0.225)),
]
TRAINING = v2.Compose(
    [
        v2.RandomAffine(25, scale=(0.75, 1.25)),
        v2.RandomCrop(224),
        *TO_NORMALISED_TENSOR,
        v2.RandomErasing(),
    ]
)
TESTING = v2.Compose([v2.CenterCrop(224), *TO_NORMALISED_TENSOR])


class Images(Dataset):
    def __init__(self, paths: list[Path], transform: v2.Compose, textures: bool = False) -> None:
        self.paths, self.transform, self.textures = paths, transform, textures

    def __len__(self) -> int:
        return len(self.paths)

    def __getitem__(self, index: int) -> tuple[int, list[Tensor]]:
        image = (
            Image.open(self.paths[index])
            .convert("RGB")
            .resize((256, 256), Image.Resampling.BILINEAR)
        )
        inputs = [self.transform(image)]
        if self.textures:
            inputs.append(
                torch.tensor(compute_skimage_histograms(np.asarray(image.convert("L")))).float()
            )
        return index, inputs


class LiteralDNT(nn.Module):
    def __init__(self, classes: int) -> None:
        super().__init__()
        self.backbone = timm.create_model(WEIGHTS_TAG, pretrained=True, num_classes=0)
        self.lstm = nn.LSTM(1024, 1024, batch_first=True)
        self.head = nn.Sequential(nn.BatchNorm1d(2048), nn.Dropout(0.2), nn.Linear(2048, classes))

    def forward(self, images: Tensor, textures: Tensor) -> Tensor:
        large = functional.interpolate(self.backbone.forward_features(images), 48, mode="bilinear")
        corners = range(0, 48, 12)
        patches = [
            large[..., y : y + 12, x : x + 12].mean((2, 3)) for y in corners for x in corners
        ]
        return self.head(torch.cat([self.lstm(torch.stack(patches, 1))[0][:, -1], textures], 1))


def create_bare_backbone(classes: int) -> nn.Module:
    return timm.create_model(WEIGHTS_TAG, pretrained=True, num_classes=classes)


def is_on_gpu(model: nn.Module) -> bool:
    return next(model.parameters()).is_cuda


def create_loader(model: nn.Module, images: Images, **options: Any) -> DataLoader:
    workers = min(8, len(images) // 32) if is_on_gpu(model) else 0  # starting one takes time too
    return DataLoader(
        images,
        num_workers=workers,
        persistent_workers=workers > 0,
        pin_memory=is_on_gpu(model),
        **options,
    )


def compute_logits(model: nn.Module, inputs: list[Tensor]) -> Tensor:
    if not is_on_gpu(model):
        return model(*inputs)
    with torch.autocast("cuda", torch.bfloat16):
        return model(*(tensor.cuda(non_blocking=True) for tensor in inputs))


def train(model: nn.Module, paths: list[Path], labels: np.ndarray, epochs: int = 1) -> None:
    optimizer = torch.optim.SGD(model.parameters(), 1e-3, momentum=0.9)
    images = Images(paths, TRAINING, textures=isinstance(model, LiteralDNT))
    batches = create_loader(model, images, batch_size=8, shuffle=True)
    for _ in range(epochs):
        for rows, inputs in batches:
            optimizer.zero_grad()
            scores = compute_logits(model, inputs)
            truth = torch.from_numpy(labels)[rows].to(scores.device, non_blocking=True)
            (loss := functional.cross_entropy(scores, truth)).backward()
            optimizer.step()
        loss.item()  # waits for the device


@torch.inference_mode()
def predict(model: nn.Module, paths: list[Path]) -> Tensor:
    batches = create_loader(model, Images(paths, TESTING), batch_size=64 if is_on_gpu(model) else 8)
    return torch.cat([compute_logits(model, inputs) for _, inputs in batches]).cpu()
