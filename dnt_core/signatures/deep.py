"""A frozen timm model that maps images to features."""

import numpy as np
import torch
from timm.models import VisionTransformer
from torch import Tensor, nn

from ..base.backbones import create_backbone
from ..base.device import autocast, get_inference_batch_size, select_device, select_precision
from ..base.tensors import Normalise, to_device


class FrozenNetwork(nn.Module):
    def __init__(
        self, backbone: str, blocks: int, device: str, precision: str, pretrained: bool
    ) -> None:
        super().__init__()
        self.device = select_device(device)
        self.precision = select_precision(self.device, precision)
        self.batch_size = get_inference_batch_size(self.device)
        self.backbone = create_backbone(backbone, pretrained)
        self.config: dict = self.backbone.pretrained_cfg  # type: ignore[assignment]
        self.normalise = Normalise(self.config)
        self.blocks = 0
        if type(self.backbone) is VisionTransformer and self.backbone.global_pool == "token":
            self.blocks = min(blocks, len(self.backbone.blocks))
        self.to(self.device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self.eval()

    def forward(self, views: Tensor) -> Tensor:
        """uint8 (B, H, W, 3) to (B, features)."""
        images = self.normalise(views.permute(0, 3, 1, 2))
        if not self.blocks:
            return self.backbone(images)
        tokens = self.backbone.forward_intermediates(  # type: ignore[operator]
            images,
            self.blocks,
            return_prefix_tokens=True,
            norm=True,
            output_fmt="NLC",
            intermediates_only=True,
        )
        return torch.cat([*(prefix[:, 0] for _, prefix in tokens), tokens[-1][0].mean(dim=1)], 1)

    @torch.no_grad()
    def compute_features(self, views: np.ndarray) -> np.ndarray:
        with autocast(self.device, self.precision):
            return self(to_device(views, self.device)).float().cpu().numpy()
