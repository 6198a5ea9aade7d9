"""`dnt train`: choose, fit, calibrate, score and save one model, resuming where it stopped."""

import json
import math
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock, Timeout
from sklearn.base import clone

from ..base.errors import InputError
from ..base.files import compute_digest, remove_with_temporary_files, write_json
from ..data.dataset import Dataset
from ..fusion.classifier import DNTClassifier
from ..models.calibration import fit_calibration
from ..models.estimator import DESCRIPTION_FILENAME, ImageClassifier, drop_implicit
from ..models.novelty import REFERENCE_COUNT, fit_novelty_detector
from ..study.methods import check_ready
from .auto import Candidates, Choice, choose_method
from .evaluation import Evaluation
from .evaluation_page import write_report

TRAINING_STATE_FILENAME, LOCK_FILENAME = "training.json", ".lock"
CHECKPOINT_FILENAMES = {"trial": "trial.pt", "fit": "checkpoint.pt", "refit": "refit.pt"}
REPORT_STEM = "held-out"
AUTHOR = "dnt train"


def read_training_state(out: Path) -> dict[str, Any]:
    """The state that `dnt train` wrote in `out`, or {} if it is new. Any other is refused."""
    leftover_prefixes = LOCK_FILENAME, f".{TRAINING_STATE_FILENAME}."  # of a start that was killed
    if not out.exists() or (
        out.is_dir() and all(p.name.startswith(leftover_prefixes) for p in out.iterdir())
    ):
        return {}
    try:
        state = json.loads((out / TRAINING_STATE_FILENAME).read_bytes())
        if state["written_by"] == AUTHOR:
            return state
    except (OSError, ValueError, KeyError, TypeError):
        pass
    raise InputError(f"{out} exists and was not written by `dnt train`. Choose another --out.")


def train_into(
    out: Path,
    model: ImageClassifier | Candidates,
    dataset: Dataset,
    refit: bool = False,
    deadline: float = math.inf,
    log: Callable[[str], None] = print,
) -> str:
    """Train, or resume, or find the work done. Returns the choice and the held-out scores as text.

    With `Candidates`, fine-tuning ends by `deadline`, a value of ``time.monotonic()``.
    """
    models = list(vars(model).values()) if isinstance(model, Candidates) else [model]
    parts = [
        part
        for m in models
        for part in (type(m).__name__, drop_implicit(m.get_settings(), m.implicit_settings))
    ]
    identity = compute_digest(*parts, dataset.fingerprint, *["refit"] * refit)
    revision = math.prod(m.revision for m in models)  # it rises when any of them does
    if not read_training_state(out).get("held_out"):
        check_ready(models[0], dataset.multilabel)
    out.mkdir(parents=True, exist_ok=True)
    try:
        with FileLock(out / LOCK_FILENAME, timeout=0):
            state, finished = read_training_state(out), (out / DESCRIPTION_FILENAME).exists()
            checkpoints = [out / name for name in CHECKPOINT_FILENAMES.values()]
            same_inputs = state.get("identity") == identity
            if not same_inputs or state.get("revision", 1) != revision:
                if finished or any(path.exists() for path in checkpoints):
                    kind = "another revision" if same_inputs else "other images or settings"
                    raise InputError(f"{out} holds a model of {kind}. Choose another --out.")
                state = {"written_by": AUTHOR, "identity": identity, "revision": revision}
                write_json(out / TRAINING_STATE_FILENAME, state)
            if not (finished and "held_out" in state):
                _Training(out, dataset, state, refit, deadline, log).run(model)
            for path in checkpoints:
                remove_with_temporary_files(path)
            return state["held_out"]
    except Timeout:
        raise InputError(f"Another `dnt train` is writing to {out}. Wait for it.") from None


@dataclass
class _Training:
    out: Path
    dataset: Dataset
    state: dict[str, Any]
    refit: bool
    deadline: float
    log: Callable[[str], None]

    def run(self, requested: ImageClassifier | Candidates) -> None:
        train, test = self.dataset.train, self.dataset.test
        if isinstance(requested, Candidates):
            model = self._fit_best_candidate(requested)
            notes = [_format_choice(Choice(**self.state["choice"]))]
        else:
            model, notes = self._fit(requested, "fit"), []
        features, scores = model.compute_outputs(test.paths)
        model.calibration_ = fit_calibration(scores, test.labels)
        model.novelty_ = fit_novelty_detector(_sample_features(model, train.paths), features)
        notes.append(model.novelty_.format_false_rejection_rate())
        evaluation = Evaluation(model, test, scores, (*self.dataset.caveats, *notes))
        title = f"{self.out.resolve().name} on the held-out images of {self.dataset.root.name}"
        write_report(evaluation, self.out, REPORT_STEM, title)
        if self.refit:
            try:
                model = self._refit(model)
                notes.append("The saved model was then trained again, with the held-out images.")
            except TimeoutError:
                notes.append("--time-limit stopped --refit, so the saved model is the scored one.")
        self._update_state(held_out="\n".join([evaluation.format_summary("Held-out"), "", *notes]))
        model.write_files(self.out)

    def _fit_best_candidate(self, candidates: Candidates) -> ImageClassifier:
        if is_probe_fitted := "choice" not in self.state:
            self.log("Fitting the probe, and testing whether fine-tuning will beat it.")
            checkpoint = self.out / CHECKPOINT_FILENAMES["trial"]
            options = checkpoint, self.deadline, 1 + self.refit
            self._update_state(choice=choose_method(candidates, self.dataset, *options)._asdict())
        if (choice := Choice(**self.state["choice"])).epochs:
            self.log(_format_choice(choice))
            try:
                return self._fit(clone(candidates.network).set_params(epochs=choice.epochs), "fit")
            except TimeoutError:
                self._update_state(choice=Choice(0, "--time-limit stopped fine-tuning")._asdict())
        return candidates.probe if is_probe_fitted else self._fit(candidates.probe, "fit")

    def _fit(self, model: Any, stage: str) -> ImageClassifier:
        splits = [self.dataset.train, self.dataset.test][: 2 if stage == "refit" else 1]
        options: dict[str, Any] = {"class_names": self.dataset.classes}
        if isinstance(model, DNTClassifier):
            checkpoint = self.out / CHECKPOINT_FILENAMES[stage]
            options |= {"checkpoint": checkpoint, "deadline": self.deadline}
        paths = [path for split in splits for path in split.paths]
        return model.fit(paths, np.concatenate([split.labels for split in splits]), **options)

    def _refit(self, scored: ImageClassifier) -> ImageClassifier:
        """No image is left to calibrate on, so the scored model's calibration carries over."""
        self.log("Training again on all the images.")
        model = self._fit(clone(scored), "refit")
        model.calibration_ = scored.calibration_
        references = _sample_features(model, self.dataset.train.paths + self.dataset.test.paths)
        assert scored.novelty_ is not None
        model.novelty_ = scored.novelty_.with_references(references)
        return model

    def _update_state(self, **fields: Any) -> None:
        self.state.update(fields)
        write_json(self.out / TRAINING_STATE_FILENAME, self.state)


def _sample_features(model: ImageClassifier, paths: list[Path]) -> np.ndarray:
    rows = np.random.default_rng(0).permutation(len(paths))[:REFERENCE_COUNT]
    return model.transform([paths[row] for row in rows])


def _format_choice(choice: Choice) -> str:
    method = f"{choice.epochs} epochs of fine-tuning" if choice.epochs else "the probe"
    return f"Chose {method}: {choice.reason}."
