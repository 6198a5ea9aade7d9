"""The named runs, and the experiments that list them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from itertools import product
from typing import Any, NamedTuple

from ..base.backbones import DINOV2_BASE, PAPER_BACKBONES
from ..base.errors import InputError, check_choice, check_seed
from ..base.files import PathLike
from ..data.catalog import CATALOG, DNT_DATASETS, is_present
from ..data.demo import MOSAICS, TILES
from ..data.loading import resolve_dataset_name
from ..fusion.settings import FIRST_READING, PROFILES, VARIANTS
from .methods import COMMON, METHODS, make_classifier
from .readings import (
    BASELINE,
    CHANGES,
    OPTIMISER_CHANGES,
    RECORDED_READING,
    TRIAL_EPOCHS,
    VALIDATION_FRACTION,
)
from .spec import Spec


@dataclass(frozen=True)
class Run:
    title: str
    method: str
    settings: dict[str, Any] = field(default_factory=dict)  # they define it, so none is overridden
    cold: bool = False
    share: float = 1.0
    curve: bool = False
    validation: float = 0.0  # if positive, a trial: it starts from the BASELINE reading


FRACTIONS = {"eighth": 1 / 8, "quarter": 1 / 4, "half": 1 / 2}
WORD_COUNTS = (50, 100, 200)
_SIGNATURES = {
    "krb": Run("KRB", "krb"),
    "single": Run("Bag-of-words", "bow"),
    "multiple": Run("Bag-of-words per class", "bow", {"dictionaries": "multiple"}),
    "probe": Run("DINOv2-small probe", "probe"),
}
_READINGS = {
    "baseline": ("dnt", "Keras baseline", {}),
    "first": ("dnt", "First reading", FIRST_READING),
    **{name: ("dnt", *change) for name, change in CHANGES.items()},
    "no-lbp": ("dnt", "No LBP", VARIANTS["no-lbp"]),
    "plain": ("cnn", "Plain CNN", {}),
    **{
        f"plain-{name}": ("cnn", f"Plain CNN, {CHANGES[name][0]}", CHANGES[name][1])
        for name in OPTIMISER_CHANGES
    },
}
TRIALS = {
    f"trial-{name}": Run(title, method, changes, validation=VALIDATION_FRACTION)
    for name, (method, title, changes) in _READINGS.items()
}
RUNS = {
    "table1": Run("DNT, 9 patches", "dnt", VARIANTS["table1"], curve=True),
    "table2": Run("DNT, 16 patches, 512 LBP", "dnt", VARIANTS["table2"]),
    "table3": Run("DNT", "dnt", VARIANTS["table3"]),
    "no-erasing": Run("Plain CNN, no erasing", "cnn", VARIANTS["no-erasing"]),
    "plain": Run("Plain CNN", "cnn", VARIANTS["plain"]),
    "added": Run("DNT, 9 patches, LBP added", "dnt", VARIANTS["added"]),
    "no-lbp": Run("DNT without LBP", "dnt", VARIANTS["no-lbp"]),
    **{name: _SIGNATURES[name] for name in ("krb", "single", "multiple")},
    "probe-densenet": Run("DenseNet-121 probe", "probe", {"backbone": "densenet121"}),
    # The best of the probes tried on Indian food's validation images.
    "probe-chosen": Run("DINOv2-base probe", "probe", {"backbone": DINOV2_BASE}, cold=True),
    **{
        f"{name}-cold": Run(run.title, run.method, run.settings, cold=True)
        for name, run in _SIGNATURES.items()
    },
    **{
        f"{name}-{part}": Run(_SIGNATURES[name].title, method, cold=True, share=share)
        for name, method in (("krb", "krb"), ("single", "bow"))
        for part, share in FRACTIONS.items()
    },
    **{
        f"{clustering}-{n}": Run(
            f"{title}, {n} words", "bow", {"clustering": clustering, "n_words": n}
        )
        for clustering, title in (("som", "SOM"), ("kmeans", "k-means"))
        for n in WORD_COUNTS
    },
    **TRIALS,
    "lbp-fit": Run("The histograms alone", "lbp-fit", validation=VALIDATION_FRACTION),
    "som-cost": Run("The SOM in MiniSom", "som-cost"),
    "bin-sweep": Run("K, R and B from 1 to 20", "bin-sweep"),
}
# A run whose spec equals another's has that one's name in the results.
RUN_ALIASES = {"som-200": "single"}


class Cell(NamedTuple):
    """One cell of a table. Only the DNT paper's runs have a backbone here."""

    run: str
    dataset: str
    backbone: str | None = None


@dataclass(frozen=True)
class Experiment:
    runs: tuple[str, ...]
    datasets: tuple[str, ...] = ("voc2007",)
    backbones: tuple[str, ...] = tuple(PAPER_BACKBONES)

    def list_cells(
        self, datasets: Sequence[str] = (), backbones: Sequence[str] = (), runs: Sequence[str] = ()
    ) -> list[Cell]:
        """All the cells. An argument that is not empty replaces the experiment's own values."""
        for run in runs:
            check_choice("run", run, self.runs)
        runs = runs or self.runs
        tuned = [name for name in runs if RUNS[name].method in ("dnt", "cnn")]
        if backbones and not tuned:
            raise InputError("None of these runs fine-tunes a backbone. Omit backbone.")
        backbones = backbones or self.backbones
        return [
            Cell(name, dataset, chosen)
            for dataset, name in product(datasets or self.datasets, runs)
            for chosen in (backbones if name in tuned else (None,))
        ]

    def select_datasets(
        self, profile: str, requested: Sequence[PathLike], data_dir: PathLike | None
    ) -> tuple[str, ...]:
        """The `requested` datasets, a demo set at the demo profile, or all that are on disk."""
        if requested:
            return tuple(map(resolve_dataset_name, requested))
        if profile == "demo":
            return (MOSAICS if self.datasets == ("voc2007",) else TILES,)
        # With none on disk, loading the first explains how to get it.
        return (
            tuple(name for name in self.datasets if is_present(name, data_dir)) or self.datasets[:1]
        )


_ALL = tuple(DNT_DATASETS)
_TIMED = [f"{name}-{part}" for name in ("krb", "single") for part in FRACTIONS]
_FIVE = ("krb-cold", "single-cold", "probe-cold", "plain", "table3")
EXPERIMENTS = {
    "dnt-table1": Experiment(("table1",), _ALL),
    "dnt-table2": Experiment(("table2",), ("flower", "indian-food")),
    "dnt-table3": Experiment(("table3",), _ALL),
    "dnt-table4": Experiment(
        ("no-erasing", "plain", "added", "no-lbp", "table3"),
        ("indian-food", "sea-life"),
        ("densenet121",),
    ),
    "dnt-fig5": Experiment(("table3",), ("isic",), ("resnet50", "densenet201")),
    "dnt-fig6": Experiment(("table1",), ("indian-food", "celebrity")),
    "dnt-controls": Experiment(
        ("plain", "no-lbp", "table3"), ("fgnet", "celebrity"), ("mobilenetv2",)
    ),
    "dnt-readings": Experiment((*TRIALS, "lbp-fit"), ("celebrity", "fgnet"), ("mobilenetv2",)),
    "krb-fig8": Experiment(("krb", "single", "multiple", "probe-cold")),
    "krb-fig9": Experiment((*(f"{name}-cold" for name in _SIGNATURES), *_TIMED, "som-cost")),
    "krb-fig10": Experiment(("krb", "single", "multiple")),
    "krb-fig11": Experiment(
        tuple(f"{kind}-{n}" for kind in ("som", "kmeans") for n in WORD_COUNTS)
    ),
    "krb-bins": Experiment(("bin-sweep",)),
    "probes": Experiment(("probe-cold", "probe-densenet"), _ALL),
    "five-methods": Experiment(_FIVE, ("indian-food",), ("densenet121",)),
    "what-to-use": Experiment((*_FIVE, "probe-chosen"), ("indian-food",), ("densenet121",)),
}


def build_spec(
    cell: Cell,
    profile: str,
    seed: int = 0,
    split_seed: int = 0,
    overrides: Mapping[str, Any] | None = None,
) -> Spec:
    """The spec that fills a cell. `overrides` apply where the cell's method has such a setting."""
    check_choice("profile", profile, PROFILES)
    check_seed("seed", seed)
    check_seed("split_seed", split_seed)
    run, settings = RUNS[cell.run], {}
    if run.method in METHODS:
        given = run.settings | ({"backbone": cell.backbone} if cell.backbone else {})
        if run.method in ("dnt", "cnn") and cell.dataset in CATALOG:
            given = RECORDED_READING | given
        if run.validation:
            given = BASELINE | ({"epochs": TRIAL_EPOCHS} if profile == "paper" else {}) | given
        given |= {k: v for k, v in (overrides or {}).items() if k in _get_setting_names(run.method)}
        settings = make_classifier(run.method, profile=profile, **given).get_settings()
        defaults = make_classifier(run.method, profile=profile).get_settings()
        # 1 and 1.0 would hash differently, and so be two runs.
        settings |= {
            k: type(v)(settings[k]) for k, v in defaults.items() if type(v) in (float, bool)
        }
    # What a method does not use is left out of its spec, so that equal work is one run.
    if "profile" not in settings and profile == "fast":
        profile = "paper"
    if "random_state" not in settings:
        seed = 0
    curve = run.curve or (cell.backbone is not None and profile == "paper" and not run.validation)
    settings = {name: value for name, value in settings.items() if name not in COMMON}
    options = run.cold, run.share, curve, run.validation
    return Spec(cell.dataset, run.method, profile, settings, seed, split_seed, *options)


def build_specs(
    cells: list[Cell],
    profile: str,
    seed: int = 0,
    split_seed: int = 0,
    overrides: Mapping[str, Any] | None = None,
) -> dict[Cell, Spec]:
    known = list_setting_names(cells)
    for name in overrides or {}:
        check_choice("setting", name, known)
        for cell in cells:
            if name in RUNS[cell.run].settings or (name == "backbone" and cell.backbone):
                raise InputError(
                    f"settings cannot override {name!r}, which defines the run {cell.run!r}. "
                    "Select another run or backbone instead."
                )
    return {cell: build_spec(cell, profile, seed, split_seed, overrides) for cell in cells}


def list_setting_names(cells: list[Cell]) -> list[str]:
    return sorted({name for cell in cells for name in _get_setting_names(RUNS[cell.run].method)})


def identify_run(spec: Spec) -> tuple[str, dict[str, Any]]:
    """The named run that is nearest to `spec`, and the settings in which `spec` differs from it."""
    candidates = {}
    for name, run in RUNS.items():
        if (run.method, run.cold, run.share, run.validation) == (
            spec.method, spec.cold, spec.share, spec.validation
        ):  # fmt: skip
            defaults = _get_default_settings(name, spec.dataset in CATALOG, spec.profile)
            changes = {k: v for k, v in spec.settings.items() if v != defaults.get(k)}
            if spec.fine_tunes:
                changes.pop("backbone", None)
            candidates[name] = changes
    if not candidates:
        return spec.method, spec.settings

    def rank(name: str) -> tuple[bool, int]:
        contradicts_definition = not candidates[name].keys().isdisjoint(RUNS[name].settings)
        return contradicts_definition, len(candidates[name])

    name = min(candidates, key=rank)
    return name, candidates[name]


def is_first_reading(spec: Spec, changes: dict[str, Any]) -> bool:
    """Whether `changes` only restore the values that the method's first records ran with."""
    return spec.implicit_settings.items() <= spec.settings.items() and all(
        name in spec.implicit_settings for name in changes
    )


@cache
def _get_default_settings(run: str, is_in_catalog: bool, profile: str) -> dict[str, Any]:
    return build_spec(Cell(run, DNT_DATASETS[0] if is_in_catalog else ""), profile).settings


def format_command(cell: Cell) -> str:
    """The command that records a cell."""
    name = next(name for name, experiment in EXPERIMENTS.items() if cell.run in experiment.runs)
    words = ["dnt run", name, "--profile paper", "--dataset", cell.dataset]
    words += ["--backbone", cell.backbone] if cell.backbone else []
    words += ["--only", cell.run] if len(EXPERIMENTS[name].runs) > 1 else []
    return " ".join(words)


def _get_setting_names(method: str) -> set[str]:
    return set(METHODS[method]().get_params()) - set(COMMON) if method in METHODS else set()
