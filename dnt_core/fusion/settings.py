"""Every DNT setting with its default and valid range, the profiles, and the paper's models."""

from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass, fields
from functools import partial
from typing import Annotated, Any

from ..base.backbones import get_weights_tag
from ..base.errors import InputError, check_choice, check_integer, check_number, check_seed
from ..models.estimator import draw_seed

type Validator = Callable[[str, Any], object]
# None in the constructor, and the profile's value once `resolve_settings` has run.
type FromProfile = Any

NEIGHBOURHOODS = ((8, 1), (8, 2), (16, 1), (16, 2))
HISTOGRAM_BINS = 256
SMALL_IMAGE_SIZE = 128

_FAST = {
    "optimizer": "adamw",
    "epochs": 30,
    "batch_size": 32,
    "learning_rate": 1e-3,
    "head_rate": 0.1,
    "lstm_rate": 0.1,
    "label_smoothing": 0.1,
    # The LSTM is initialised close to a running mean of the patches.
    "forget_bias": 3.0,
    "input_bias": -3.0,
    "image_size": 224,
    "small_share": 0.0,
}
PROFILES: dict[str, dict[str, Any]] = {
    "demo": {**_FAST, "epochs": 3, "batch_size": 16, "head_rate": 1.0, "image_size": 96},
    "fast": _FAST,
    "paper": {
        "optimizer": "sgd",
        "epochs": 200,
        "batch_size": 8,
        "learning_rate": 1e-3,
        "head_rate": 1.0,
        "lstm_rate": 1.0,
        "label_smoothing": 0.0,
        "forget_bias": 1.0,
        "input_bias": 0.0,
        "image_size": 224,
        "small_share": 0.0,
    },
}

# The paper's models, as overrides of Table 3's.
_PLAIN = {"grid": 0, "lbp_blocks": 0}
VARIANTS: dict[str, dict[str, Any]] = {
    "table1": {"grid": 3, "hidden": 512, "lbp_blocks": 2},
    "table2": {"grid": 4, "hidden": 512, "lbp_blocks": 2},
    "table3": {},
    "no-erasing": {**_PLAIN, "erasing": 0.0},
    "plain": _PLAIN,
    "added": {"grid": 3, "hidden": 512, "lbp_blocks": 2, "fusion": "add"},
    "no-lbp": {"lbp_blocks": 0},
}

# A stored record or model that lacks one of these settings ran with this value.
FIRST_READING: dict[str, Any] = {
    "append_global": False,
    "readout": "last",
    "lbp_scale": "standardised",
    "lbp_neighbourhoods": [[8, 1], [8, 2], [16, 1], [16, 2]],
    "initialisation": "torch",
    "head_order": "norm-dropout",
    "norm_epsilon": 1e-5,
    "norm_momentum": 0.1,
    "dropout": 0.2,
    "momentum": 0.9,
    "nesterov": False,
    "mirror": False,
    "test_view": "crop",
    "frozen_stages": 0,
}


def one_of(*choices: Any) -> Validator:
    return partial(check_choice, choices=choices)


def integer_in(low: int, high: int) -> Validator:
    return partial(check_integer, low=low, high=high)


def number_in(low: float, high: float) -> Validator:
    return partial(check_number, low=low, high=high)


def check_neighbourhoods(name: str, value: Any) -> None:
    try:
        pairs = [(points, radius) for points, radius in value]
    except (TypeError, ValueError):
        raise InputError(f"{name} must be a list of (points, radius); got {value!r}.") from None
    for points, radius in pairs:
        check_integer(f"points in {name}", points, 1, 32)
        check_number(f"radius in {name}", radius, 1e-3, 1000)


@dataclass(eq=False, repr=False)
class Settings:
    """The parameters of `DNTClassifier` that determine its result. It documents each one."""

    backbone: Annotated[str, lambda _, value: get_weights_tag(value)] = "densenet121"
    profile: Annotated[str, one_of(*PROFILES)] = "fast"
    epochs: Annotated[int | FromProfile, integer_in(1, 100_000)] = None
    _: KW_ONLY
    # The network
    pretrained: Annotated[bool, one_of(True, False)] = True
    frozen_stages: Annotated[int, integer_in(0, 8)] = 0
    grid: Annotated[int, integer_in(0, 48)] = 4
    hidden: Annotated[int, integer_in(1, 8192)] = 1024
    append_global: Annotated[bool, one_of(True, False)] = False
    readout: Annotated[str, one_of("last", "mean")] = "last"
    fusion: Annotated[str, one_of("concatenate", "add")] = "concatenate"
    head_order: Annotated[str, one_of("dropout-norm", "norm-dropout")] = "norm-dropout"
    norm_epsilon: Annotated[float, number_in(1e-12, 1)] = 1e-5
    norm_momentum: Annotated[float, number_in(1e-6, 1)] = 0.1
    dropout: Annotated[float, number_in(0, 0.99)] = 0.2
    initialisation: Annotated[str, one_of("keras", "torch")] = "torch"
    forget_bias: Annotated[float | FromProfile, number_in(-10, 10)] = None
    input_bias: Annotated[float | FromProfile, number_in(-10, 10)] = None
    # The textures
    lbp_blocks: Annotated[int, integer_in(0, 32)] = 4
    lbp_neighbourhoods: Annotated[Sequence[Sequence[float]], check_neighbourhoods] = NEIGHBOURHOODS
    lbp_method: Annotated[str, one_of("nri_uniform", "uniform", "default")] = "nri_uniform"
    lbp_source: Annotated[str, one_of("image", "view")] = "image"
    lbp_scale: Annotated[str, one_of("frequency", "standardised")] = "standardised"
    # The input views
    erasing: Annotated[float, number_in(0, 1)] = 0.5
    erase_fill: Annotated[str, one_of("gray", "noise")] = "gray"
    mirror: Annotated[bool, one_of(True, False)] = False
    test_view: Annotated[str, one_of("whole", "crop")] = "whole"
    image_size: Annotated[int | FromProfile, integer_in(64, 1024)] = None
    small_share: Annotated[float | FromProfile, number_in(0, 1)] = None
    # The optimiser
    optimizer: Annotated[str | FromProfile, one_of("sgd", "adamw")] = None
    momentum: Annotated[float, number_in(0, 0.999)] = 0.9
    nesterov: Annotated[bool, one_of(True, False)] = False
    batch_size: Annotated[int | FromProfile, integer_in(2, 4096)] = None
    learning_rate: Annotated[float | FromProfile, number_in(1e-12, 1e12)] = None
    head_rate: Annotated[float | FromProfile, number_in(1e-3, 1e3)] = None
    lstm_rate: Annotated[float | FromProfile, number_in(1e-3, 1e3)] = None
    label_smoothing: Annotated[float | FromProfile, number_in(0, 1)] = None
    precision: Annotated[str, one_of("auto", "float32", "bfloat16")] = "auto"
    random_state: Annotated[int, check_seed] = 0

    @property
    def texture_size(self) -> int:
        return HISTOGRAM_BINS * self.lbp_blocks

    def get_input_size(self, epoch: int) -> int:
        """The side of the CNN's input in a zero-based epoch. The last epoch is always full size."""
        is_small = epoch < min(round(self.small_share * self.epochs), self.epochs - 1)
        return min(SMALL_IMAGE_SIZE, self.image_size) if is_small else self.image_size


def resolve_settings(settings: Settings) -> dict[str, Any]:
    """Validate the settings, and replace each None with the profile's value."""
    values: dict[str, Any] = {}
    for field in fields(Settings):
        value = getattr(settings, field.name)
        if field.name == "random_state":
            value = draw_seed(value)
        elif value is None:
            value = PROFILES.get(settings.profile, {}).get(field.name)
        field.type.__metadata__[0](field.name, value)  # type: ignore[union-attr]
        values[field.name] = value
    values["lbp_neighbourhoods"] = [list(pair) for pair in settings.lbp_neighbourhoods]
    if settings.lbp_blocks > (count := len(settings.lbp_neighbourhoods)):
        raise InputError(
            f"lbp_blocks={settings.lbp_blocks} exceeds the {count} pairs in lbp_neighbourhoods."
        )
    if settings.fusion == "add" and (not settings.grid or settings.hidden != settings.texture_size):
        raise InputError(
            "fusion='add' requires grid > 0 and hidden == 256 * lbp_blocks; got "
            f"grid={settings.grid}, hidden={settings.hidden}, lbp_blocks={settings.lbp_blocks}."
        )
    if settings.nesterov and not settings.momentum:
        raise InputError("nesterov=True requires momentum > 0.")
    return values
