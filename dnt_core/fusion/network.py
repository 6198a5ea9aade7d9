"""The DNT network (Eqs. 1 and 3)."""

from functools import cache

import torch
from torch import Tensor, nn
from torch.nn import functional

from ..base.backbones import CROP, create_backbone
from ..base.errors import InputError, check_choice, check_integer
from ..base.tensors import Normalise
from .accelerators.cpu_layers import install_cpu_kernels, run_lstm
from .settings import Settings

UPSAMPLED_SIDE = 48


class DNT(nn.Module):
    """A CNN, an LSTM over its patches, and LBP histograms, fused before one linear layer.

    Each stage of `forward` is a method, so a subclass can replace one.

    Parameters
    ----------
    backbone : str
        One of the paper's four backbones, or the name of any timm CNN.
    num_classes : int
        The number of logits.
    grid : int
        Patches per side. 0 replaces the patches and the LSTM with average pooling.
    hidden : int
        The number of LSTM units.
    pretrained : bool
        Whether to load the backbone's ImageNet weights.
    texture_size : int
        The length of the histogram vector. With ``grid=0``, 0 gives the plain CNN.
    fusion, dropout, forget_bias, input_bias
        As in `DNTClassifier`.
    append_global, readout, head_order, norm_epsilon, norm_momentum, initialisation
        As in `DNTClassifier`.
    """

    texture_mean: Tensor
    texture_scale: Tensor

    def __init__(
        self,
        backbone: str,
        num_classes: int,
        grid: int = Settings.grid,
        hidden: int = Settings.hidden,
        pretrained: bool = True,
        texture_size: int = 1024,
        fusion: str = Settings.fusion,
        dropout: float = Settings.dropout,
        forget_bias: float = 1.0,
        input_bias: float = 0.0,
        *,
        append_global: bool = Settings.append_global,
        readout: str = Settings.readout,
        head_order: str = Settings.head_order,
        norm_epsilon: float = Settings.norm_epsilon,
        norm_momentum: float = Settings.norm_momentum,
        initialisation: str = Settings.initialisation,
    ) -> None:
        super().__init__()
        check_integer("grid", grid, 0, UPSAMPLED_SIDE)
        check_choice("fusion", fusion, ("concatenate", "add"))
        check_choice("readout", readout, ("last", "mean"))
        check_choice("head_order", head_order, ("dropout-norm", "norm-dropout"))
        check_choice("initialisation", initialisation, ("keras", "torch"))
        self.grid, self.fusion, self.texture_size = grid, fusion, texture_size
        self.append_global, self.readout = append_global, readout

        self.backbone = create_backbone(backbone, pretrained)
        install_cpu_kernels(self.backbone)
        self.normalise = Normalise(self.backbone.pretrained_cfg)
        width = self._count_channels(backbone)
        if grid:
            self.lstm = nn.LSTM(width, hidden, batch_first=True)
            width = hidden
        if fusion == "concatenate":
            width += texture_size
        elif width != texture_size:
            raise InputError(f"fusion='add' requires texture_size == {width}; got {texture_size}.")
        self.register_buffer("texture_mean", torch.zeros(texture_size))
        self.register_buffer("texture_scale", torch.ones(texture_size))
        layers = [nn.BatchNorm1d(width, norm_epsilon, norm_momentum), nn.Dropout(dropout)]
        if head_order == "dropout-norm":
            layers.reverse()
        is_plain = not grid and not texture_size
        self.head = nn.Sequential(*([] if is_plain else layers), nn.Linear(width, num_classes))
        self._initialise_weights(initialisation, forget_bias, input_bias)

    def forward(self, images: Tensor, textures: Tensor | None = None) -> Tensor:
        """Compute logits (B, classes) from images (B, 3, H, W) and histograms (B, texture_size).

        uint8 images are normalised here; float images must be normalised already.
        """
        feature_map = self.extract_features(images)  # F: (B, C, h, w)
        sequence = self.pool_patches(feature_map)  # F1: (B, steps, C)
        encoding = self.encode_sequence(sequence)  # F2: (B, hidden)
        fused = self.fuse_textures(encoding.float(), textures)  # (B, hidden + texture_size)
        with torch.autocast(images.device.type, enabled=False):  # the head is cheap in float32
            return self.head(fused)

    def extract_features(self, images: Tensor) -> Tensor:
        """Run the backbone: (B, 3, H, W) to (B, C, h, w)."""
        return self.backbone.forward_features(self.normalise(images))  # type: ignore[operator]

    def pool_patches(self, feature_map: Tensor) -> Tensor:
        """Average each patch, in row order, then with `append_global` the whole map."""
        cells = feature_map.flatten(2).transpose(1, 2)
        if not self.grid:
            return cells
        height, width = feature_map.shape[2:]
        matrix = build_pooling_matrix(height, width, self.grid, self.append_global, cells.device)
        return matrix @ cells

    def encode_sequence(self, sequence: Tensor) -> Tensor:
        """Reduce (B, steps, C) to the LSTM's last or mean hidden state, (B, hidden)."""
        if not self.grid:
            return sequence.mean(dim=1)
        states = run_lstm(self.lstm, sequence)
        return states[:, -1] if self.readout == "last" else states.mean(dim=1)

    def fuse_textures(self, encoding: Tensor, textures: Tensor | None) -> Tensor:
        """Concatenate or add the histograms, F3."""
        if not self.texture_size:
            return encoding
        if textures is None or textures.shape != (len(encoding), self.texture_size):
            raise InputError(f"textures must have shape {(len(encoding), self.texture_size)}.")
        textures = (textures - self.texture_mean) * self.texture_scale
        return encoding + textures if self.fusion == "add" else torch.cat([encoding, textures], 1)

    def standardise_textures(self, training_textures: Tensor) -> None:
        """Scale each bin to zero mean and unit variance from now on. A constant bin becomes 0."""
        if self.texture_size:
            deviation, mean = torch.std_mean(training_textures, dim=0, correction=0)
            self.texture_mean.copy_(mean)
            self.texture_scale.copy_(torch.where(deviation > 1e-8, 1 / deviation, 0))

    def count_parameters(self) -> int:
        """Count the weights and the batch-norm statistics, as Keras does."""
        statistics = [buffer for name, buffer in self.named_buffers() if "running_" in name]
        return sum(tensor.numel() for tensor in (*self.parameters(), *statistics))

    @torch.no_grad()
    def _initialise_weights(self, scheme: str, forget_bias: float, input_bias: float) -> None:
        if scheme == "keras":
            lstm_parameters = self.lstm.named_parameters() if self.grid else ()
            for name, parameter in (*lstm_parameters, *self.head[-1].named_parameters()):
                if name.startswith("bias"):
                    nn.init.zeros_(parameter)
                elif name == "weight_hh_l0":
                    nn.init.orthogonal_(parameter)
                else:
                    nn.init.xavier_uniform_(parameter)
        if self.grid:
            input_gate, forget_gate, _, _ = self.lstm.get_parameter("bias_ih_l0").chunk(4)
            input_gate += input_bias
            forget_gate += forget_bias

    @torch.no_grad()
    def _count_channels(self, name: str) -> int:
        channels = self.backbone.num_features
        if self.normalise.mean.is_meta:  # built only to count its parameters
            return int(channels)  # type: ignore[arg-type]
        try:
            self.backbone.eval()
            shape = self.extract_features(torch.zeros(1, 3, CROP, CROP)).shape
        except (AssertionError, RuntimeError):  # transformers accept only their own input size
            shape = torch.Size()
        if len(shape) != 4 or shape[1] != channels:
            raise InputError(f"DNT needs a CNN, and {name!r} is not one. The probe can use it.")
        self.backbone.train()
        return shape[1]


@cache
def build_pooling_matrix(
    height: int,
    width: int,
    grid: int,
    append_global: bool = False,
    device: torch.device | str = "cpu",
) -> Tensor:
    """Section 3.2 as one (steps, cells) matrix: upsampling and averaging are both linear."""
    with torch.inference_mode(False), torch.autocast("cpu", enabled=False):
        identity = torch.eye(height * width).view(1, -1, height, width)
        upsampled = functional.interpolate(identity, UPSAMPLED_SIDE, mode="bilinear")[0]
        rows = functional.adaptive_avg_pool2d(upsampled, grid).flatten(1).T
        if append_global:
            rows = torch.vstack([rows, upsampled.mean(dim=(1, 2))])
        return rows.contiguous().to(device)
