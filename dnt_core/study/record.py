"""A run's record: one JSON file, from which every figure in the book is computed."""

import json
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field, replace
from functools import cache, cached_property, lru_cache
from pathlib import Path
from typing import Any, Self

import numpy as np

from ..base.errors import InputError
from ..base.files import PROJECT_DIRECTORY, PathLike, compute_digest, write_json
from ..data.dataset import Dataset
from .spec import Spec

RECORD_FORMAT = 1
RESULTS_DIRECTORY = PROJECT_DIRECTORY / "results"


@dataclass(frozen=True, eq=False)
class Record:
    """The array properties omit the test images that have a near-duplicate in training."""

    spec: Spec
    revision: int
    fingerprint: str
    classes: list[str]
    train_images: int
    caveats: list[str]
    left_out: dict[str, int]
    provenance: dict[str, Any]
    stages: dict[str, dict[str, Any]]
    weights: str | None = None
    storage: dict[str, int] = field(default_factory=dict)
    history: list[dict[str, Any]] = field(default_factory=list)
    test: dict[str, list[Any]] = field(default_factory=dict)
    summary: dict[str, Any] = field(default_factory=dict)

    @property
    def multilabel(self) -> bool:
        return "scores" in self.test

    @property
    def metric(self) -> str:
        return "mAP" if self.multilabel else "accuracy"

    @property
    def is_outdated(self) -> bool:
        return self.revision < self.spec.revision

    @property
    def duplicates(self) -> list[int]:
        """The indices of the test images that have a near-duplicate in training."""
        return self.test.get("duplicates", [])

    @cached_property
    def labels(self) -> np.ndarray:
        """(N,) class indices, or a boolean (N, classes)."""
        return self._get_matrix("labels") if self.multilabel else self._filter(self.test["labels"])

    @cached_property
    def difficult(self) -> np.ndarray:
        return self._get_matrix("difficult")

    @cached_property
    def scores(self) -> np.ndarray:
        return self._filter(self.test["scores"])

    @cached_property
    def predictions(self) -> np.ndarray:
        return self.scores > 0 if self.multilabel else self._filter(self.test["predictions"])

    @property
    def ids(self) -> np.ndarray:
        return self._filter(self.test["ids"])

    @property
    def correct(self) -> np.ndarray:
        """Boolean (N,): whether every label of the image was predicted correctly."""
        return (self.predictions == self.labels).reshape(len(self.labels), -1).all(axis=1)

    def get_correct_after(self, epoch: int) -> np.ndarray:
        """`correct` after a one-based epoch of a run with `spec.curve`."""
        packed = np.frombuffer(bytes.fromhex(self.history[epoch - 1]["right"]), np.uint8)
        return self._filter(np.unpackbits(packed, count=len(self.test["ids"])).astype(bool))

    def sum_seconds(self, clock: str = "wall") -> float:
        """The time to train and test, without the evaluation after each epoch."""
        return sum(stage[clock] for name, stage in self.stages.items() if name != "watch")

    def replace_duplicates(self, indices: Iterable[int]) -> Self:
        """A record that omits exactly these test images."""
        indices = sorted(indices)
        if indices == self.duplicates:
            return self
        return replace(self, test=self.test | {"duplicates": indices})

    def write(self, path: Path) -> None:
        write_json(path, {"format": RECORD_FORMAT, **asdict(self)}, indent=None)

    def _filter(self, values: Any) -> np.ndarray:
        return np.delete(values, self.duplicates, axis=0)

    def _get_matrix(self, name: str) -> np.ndarray:
        matrix = np.zeros((len(self.test["ids"]), len(self.classes)), bool)
        for row, columns in enumerate(self.test[name]):
            matrix[row, columns] = True
        return self._filter(matrix)


def read_record(path: PathLike) -> Record:
    """Read one run record.

    Parameters
    ----------
    path : path
        A value of the ``record_path`` column of `load_results`.

    Returns
    -------
    Record
        With the arrays ``labels``, ``predictions``, ``correct`` and, for several labels per image,
        ``scores``; and with every field of the file as an attribute.
    """
    status = Path(path).stat()
    return _read_record(Path(path).absolute(), status.st_ino, status.st_ctime_ns)


@lru_cache(maxsize=1024)
def _read_record(path: Path, *_file_version: int) -> Record:
    try:
        content = json.loads(path.read_bytes())
        if (version := content.pop("format")) == RECORD_FORMAT:
            record = Record(**{**content, "spec": Spec(**content["spec"])})
            _check_consistency(record)
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        cause = f"missing key {error}" if isinstance(error, KeyError) else error
        raise InputError(f"{path} is not a valid run record: {cause}. Move it elsewhere.") from None
    if version != RECORD_FORMAT:
        raise InputError(f"{path} has record format {version}. Upgrade dnt_core to read it.")
    if record.test and "duplicates" not in record.test:
        known = read_known_duplicates().get(record.fingerprint)
        if known is not None:
            return replace(record, test=record.test | {"duplicates": known})
    return record


def _check_consistency(record: Record) -> None:
    """Raise ValueError, LookupError or TypeError if a DataFrame could not be built from it."""
    _ = record.sum_seconds(), record.sum_seconds("cpu"), record.provenance["date"]
    _ = record.provenance["hardware"], record.is_outdated
    if not record.test:
        if not record.summary:
            raise ValueError("both test and summary are empty")
        return
    lengths = {name: len(values) for name, values in record.test.items() if name != "duplicates"}
    if len(set(lengths.values())) > 1 or not len(record.ids):
        raise ValueError(f"the lists in test have lengths {lengths}")
    if record.multilabel:
        if record.scores.shape != record.difficult.shape or record.scores.dtype.kind not in "fi":
            raise ValueError("test.scores does not hold one number per class")
    elif not np.isin([record.labels, record.predictions], range(len(record.classes))).all():
        raise ValueError("test holds a class index that is not in classes")


@cache
def read_known_duplicates() -> dict[str, list[int]]:
    """By fingerprint, `Record.duplicates` for the catalog's records that do not store them."""
    return json.loads((RESULTS_DIRECTORY / "duplicates.json").read_bytes())


def get_record_path(directory: Path, spec: Spec, fingerprint: str) -> Path:
    """Other data or another revision give another name, so neither overwrites a record."""
    return directory / f"{spec}-{compute_digest(spec.key, fingerprint, spec.revision)[:12]}.json"


def list_record_files(*directories: Path) -> list[Path]:
    pattern = "[!.]*-" + "[0-9a-f]" * 12 + ".json"
    return [path for directory in directories for path in sorted(directory.glob(pattern))]


def encode_predictions(
    dataset: Dataset, scores: np.ndarray, model_classes: np.ndarray
) -> dict[str, list[Any]]:
    """A record's `test` field, from scores whose columns are the class indices `model_classes`."""
    test = dataset.test_with_duplicates
    encoded: dict[str, list[Any]] = {
        "ids": [path.relative_to(dataset.root).as_posix() for path in test.paths],
        "duplicates": dataset.duplicates,
    }
    if test.difficult is None:
        predictions = model_classes[scores.argmax(axis=1)]
        return encoded | {"labels": test.labels.tolist(), "predictions": predictions.tolist()}
    return encoded | {
        "labels": [np.flatnonzero(row).tolist() for row in test.labels],
        "difficult": [np.flatnonzero(row).tolist() for row in test.difficult],
        "scores": (np.ceil(scores * 10_000) / 10_000).tolist(),  # rounding up keeps the decision
    }
