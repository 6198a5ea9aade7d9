"""Pretrained timm models, by the papers' names or timm's own."""

import logging
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import urlparse

from .errors import InputError, format_suggestion

if TYPE_CHECKING:
    from torch import nn

PAPER_BACKBONES = {
    "densenet121": "densenet121.tv_in1k",
    "resnet50": "resnet50.tv_in1k",
    "densenet201": "densenet201.tv_in1k",
    "mobilenetv2": "mobilenetv2_100.ra_in1k",
}
ALIASES = {**PAPER_BACKBONES, "dinov2-small": "vit_small_patch14_dinov2.lvd142m"}
DINOV2_BASE = "vit_base_patch14_dinov2.lvd142m"
# Recognised without importing timm, which imports torch.
_KNOWN_TAGS = {**ALIASES, DINOV2_BASE: DINOV2_BASE}
CROP = 224
HUB_FILENAME = "model.safetensors"


def get_weights_tag(name: str) -> str:
    """timm's full name for a backbone: architecture and weights."""
    if isinstance(name, str) and name in _KNOWN_TAGS:
        return _KNOWN_TAGS[name]
    import timm

    if not isinstance(name, str) or not timm.is_model(name):
        raise InputError(
            f"Unknown backbone {name!r}.{format_suggestion(name, [*ALIASES, *timm.list_models()])} "
            f"Choose {', '.join(ALIASES)} or a name from timm.list_models()."
        )
    try:
        config = timm.get_pretrained_cfg(name)
    except RuntimeError as error:
        raise InputError(f"Unknown backbone {name!r}: {error}") from None
    return f"{config.architecture}.{config.tag}" if config and config.tag else name


def fetch_weights(name: str) -> str:
    """The path of a backbone's weights. Once they are on disk, no request is made."""
    import timm

    config = timm.get_pretrained_cfg(get_weights_tag(name))
    repository, url = getattr(config, "hf_hub_id", ""), getattr(config, "url", "")
    if not repository and not url:
        raise InputError(f"timm publishes no pretrained weights for {name!r}. Choose another.")
    try:
        return _download_from_hub(repository) if repository else _download_from_url(url)
    except Exception as error:  # each client raises its own errors and its HTTP library's
        source = f"{repository} from huggingface.co" if repository else url
        cache = "a Hugging Face cache to HF_HOME" if repository else "a torch cache to TORCH_HOME"
        raise InputError(
            f"Could not download the pretrained weights {source} ({type(error).__name__}). "
            f"Connect once, or copy {cache}."
        ) from error


def _download_from_hub(repository: str) -> str:
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    if isinstance(path := try_to_load_from_cache(repository, HUB_FILENAME), str):
        return path
    logging.getLogger("huggingface_hub").setLevel(logging.ERROR)  # it logs every retry
    return hf_hub_download(repository, HUB_FILENAME)


def _download_from_url(url: str) -> str:
    """Into the directory where timm looks before it downloads."""
    from torch import hub

    path = Path(hub.get_dir(), "checkpoints", Path(urlparse(url).path).name)
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        hub.download_url_to_file(url, str(path), progress=False)
    return str(path)


def create_backbone(name: str, pretrained: bool = True) -> "nn.Module":
    """A timm model without its classifier, built for 224-pixel images where it can be."""
    import timm

    tag = get_weights_tag(name)
    options: dict[str, Any] = {"num_classes": 0, "pretrained": pretrained}
    if pretrained and (path := fetch_weights(name)).endswith(HUB_FILENAME):
        # custom_load is for the authors' original files; the hub's copy is a plain state dict.
        options["pretrained_cfg_overlay"] = {"file": path, "custom_load": False}
    if "dinov2" in tag:  # trained at 518 pixels, which costs five times as much
        options["img_size"] = CROP
        overlay = options.setdefault("pretrained_cfg_overlay", {})
        overlay["input_size"] = (3, CROP, CROP)
    return timm.create_model(tag, **options)
