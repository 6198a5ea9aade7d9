"""A spec says what to run. It needs no data on disk."""

import json
import re
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from ..base.files import compute_digest
from ..models.estimator import ImageClassifier, drop_implicit
from .methods import METHODS, make_classifier


@dataclass(frozen=True)
class Spec:
    dataset: str  # a catalog name, a demo set's name, or a directory's absolute path
    method: str  # a key of METHODS, or of MEASUREMENTS
    profile: str
    settings: dict[str, Any]  # all of them, defaults included
    seed: int = 0
    split_seed: int = 0
    cold: bool = False  # start from an empty cache, to be timed
    share: float = 1.0  # the fraction of both splits that is used
    curve: bool = False  # score the test images after every epoch too
    validation: float = 0.0  # if positive, score this fraction of the training images instead

    def __post_init__(self) -> None:
        # Converted as JSON converts them, so that a spec equals its stored copy.
        settings = json.loads(json.dumps(self.implicit_settings | self.settings))
        object.__setattr__(self, "settings", settings)

    def __hash__(self) -> int:
        return hash((self.dataset, self.method, self.profile, self.seed))

    def __str__(self) -> str:
        parts = [Path(self.dataset).name, self.method, self.settings.get("backbone"), self.profile]
        return re.sub(r"[^\w.]+", "-", "-".join(filter(None, parts)))

    @property
    def key(self) -> str:
        settings = drop_implicit(self.settings, self.implicit_settings)
        fields = drop_implicit(asdict(self), {"validation": 0.0})
        return compute_digest(fields | {"settings": settings})

    @property
    def revision(self) -> int:
        return METHODS[self.method].revision if self.method in METHODS else 1

    @property
    def fine_tunes(self) -> bool:
        """Whether it trains a network, and so has a schedule that its profile determines."""
        return "epochs" in self.settings

    @property
    def implicit_settings(self) -> dict[str, Any]:
        return METHODS[self.method].implicit_settings if self.method in METHODS else {}

    def make_classifier(self, device: str = "auto") -> ImageClassifier:
        common = {"profile": self.profile, "random_state": self.seed, "device": device}
        return make_classifier(self.method, **self.settings, **common)
