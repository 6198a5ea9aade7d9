"""Display names, and text for scores and times."""

from pathlib import Path

from ..base.backbones import DINOV2_BASE
from ..data.catalog import CATALOG
from .experiments import RUNS

TITLES = {
    "densenet121": "DenseNet-121",
    "densenet201": "DenseNet-201",
    "resnet50": "ResNet-50",
    "mobilenetv2": "MobileNetV2",
    "dinov2-small": "DINOv2-small",
    DINOV2_BASE: "DINOv2-base",
    **{name: source.title for name, source in CATALOG.items()},
    **{name: run.title for name, run in RUNS.items()},
}


def get_title(name: str) -> str:
    """The display name of a run, a backbone or a dataset."""
    return TITLES.get(name, Path(name).name if Path(name).is_absolute() else name)


def format_duration(seconds: float) -> str:
    if seconds < 1:
        return f"{1000 * seconds:.3g} ms"
    if seconds < 100:
        return f"{seconds:.{1 if seconds < 10 else 0}f} s"
    return f"{seconds / 60:.1f} min" if seconds < 6000 else f"{seconds / 3600:.1f} h"
