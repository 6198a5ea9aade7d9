"""A model's results on labelled images that it has not trained on."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from ..base.errors import InputError, format_truncated_list
from ..base.files import PathLike, compute_digest, compute_file_digest
from ..data.dataset import Split
from ..data.images import UnreadableImages
from ..data.label_table import DEFAULT_OPTIONS, TableOptions
from ..data.loading import (
    check_entries,
    find_scored_entries,
    list_dataset,
    resolve_dataset_name,
    to_split,
)
from ..models.estimator import ImageClassifier
from ..study.metrics import (
    bootstrap_aps,
    compute_mean_proportion,
    compute_proportion,
    compute_weighted_precision_recall,
    mean_over_classes,
    summarise_resamples,
)


@dataclass(frozen=True, eq=False)
class Evaluation:
    model: ImageClassifier
    images: Split
    scores: np.ndarray  # as in Outputs
    notes: tuple[str, ...] = ()

    @cached_property
    def classes(self) -> np.ndarray:
        return self.model.classes_.astype(str)

    @cached_property
    def expected(self) -> np.ndarray:
        """Boolean (N, classes)."""
        return self.images.to_indicator_matrix(len(self.classes))

    @cached_property
    def predicted(self) -> np.ndarray:
        """Boolean (N, classes)."""
        predictions = self.model.to_predictions(self.scores)
        is_matrix = self.model.multilabel_
        return predictions if is_matrix else predictions[:, None] == np.arange(len(self.classes))

    @cached_property
    def is_correct(self) -> np.ndarray:
        return (self.expected == self.predicted).all(axis=1)

    def list_metrics(self) -> list[tuple[str, str]]:
        """Names and percentages, with 95% intervals."""
        accuracy = f"{compute_proportion(self.is_correct)}"
        answers, counts = np.unique(self.expected, axis=0, return_counts=True)
        answer = format_labels(self.classes, answers[counts.argmax()])
        baseline = f"always answering {answer}", f"{100 * counts.max() / counts.sum():.1f}"
        if self.images.difficult is None:
            balanced = compute_mean_proportion(
                [self.is_correct[r] for r in self.expected.T if r.any()]
            )
            return [("accuracy", accuracy), ("balanced accuracy", f"{balanced}"), baseline]
        aps = bootstrap_aps(self.scores, self.expected, self.images.difficult)
        mean_ap = summarise_resamples(mean_over_classes(aps))
        return [("mAP", f"{mean_ap}"), ("accuracy with every label correct", accuracy), baseline]

    def tabulate_classes(self) -> pd.DataFrame:
        """Precision and recall in percent. They are NaN for a class without an image."""
        difficult, once = self.images.difficult, np.ones((len(self.images), 1))
        predicted = self.predicted if difficult is None else self.predicted & ~difficult
        precision, recall = compute_weighted_precision_recall(self.expected, predicted, once)[:, 0]
        counts = {"class": self.classes, "images": self.expected.sum(axis=0)}
        return pd.DataFrame(counts).assign(precision=precision, recall=recall)

    def tabulate_predictions(self) -> pd.DataFrame:
        """A row for each image. With several labels, `probability` is of the whole answer."""
        if self.model.get_calibration() is None:
            probability = np.full(len(self.scores), np.nan)
        else:
            probabilities = self.model.to_probabilities(self.scores)
            absent = 1 - probabilities if self.model.multilabel_ else 1
            probability = np.where(self.predicted, probabilities, absent).prod(axis=1)
        columns = {
            "path": list(map(str, self.images.paths)),
            "label": [format_labels(self.classes, mask) for mask in self.expected],
            "predicted": [format_labels(self.classes, mask) for mask in self.predicted],
        }
        return pd.DataFrame(columns).assign(
            probability=probability.round(4), correct=self.is_correct
        )

    def select_mistakes(self, count: int) -> pd.DataFrame:
        """The rows of the most confident wrong predictions."""
        rows = self.tabulate_predictions().assign(score=self.scores.max(axis=1))
        return rows[~rows.correct].sort_values(["probability", "score"], ascending=False)[:count]

    def compute_confusion_matrix(self) -> np.ndarray:
        """Counts by true and predicted class. With several labels, each missed label is paired with
        each wrongly predicted one, and the diagonal holds the labels that were found."""
        missed, wrong = self.expected & ~self.predicted, self.predicted & ~self.expected
        found = (self.expected & self.predicted).sum(axis=0)
        return (missed.T.astype(float) @ wrong).astype(int) + np.diag(found)

    def format_summary(self, subject: str) -> str:
        """The metrics and the classes as text. `subject` starts the first line."""
        (name, value), *others = self.list_metrics()
        lines = [
            f"{subject} {name}, %: {value} on {len(self.images)} images; "
            "the range is a 95% interval.",
            *(f"{name[0].upper()}{name[1:]}, %: {value}" for name, value in others),
        ]
        table = self.tabulate_classes().rename(columns=lambda name: name.capitalize())
        table_text = table.to_string(index=False, float_format="{:.1f}".format, na_rep="")
        return "\n".join([*lines, "", table_text])


def format_labels(classes: np.ndarray, mask: np.ndarray) -> str:
    return " + ".join(classes[mask]) or "(no label)"


def evaluate_directory(
    model: ImageClassifier,
    directory: PathLike,
    options: TableOptions = DEFAULT_OPTIONS,
    skip_unreadable: bool = False,
) -> Evaluation:
    """Score a directory, or its test split, without the model's training images or their copies."""
    root, listing = list_dataset(resolve_dataset_name(directory), None, options)
    entries, groups, unreadable = check_entries(listing.entries)
    if unreadable and not skip_unreadable:
        raise UnreadableImages(unreadable)
    classes = model.classes_.astype(str).tolist()
    if listing.multilabel_classes is not None and not model.multilabel_:
        raise InputError(f"{root} has several labels per image, and this model predicts one.")
    if unknown := sorted({label for entry in entries for label in entry.labels} - {*classes}):
        raise InputError(
            f"{root} has labels that the model does not know: {format_truncated_list(unknown)}. "
            f"Its classes are {format_truncated_list(classes)}."
        )
    notes = [*listing.caveats]
    if unreadable:
        notes.append(f"{len(unreadable)} unreadable files were left out.")
    is_scored = find_scored_entries(entries)
    if is_scored is None:
        is_scored = np.ones(len(entries), bool)
    elif not is_scored.all():
        notes.append(f"The directory has a split, so {(~is_scored).sum()} images are not scored.")
    digests = [compute_file_digest(entry.path) for entry in entries]
    is_seen = np.isin(groups, groups[np.isin(digests, model.training_digests_)]) & is_scored
    if is_seen.any():
        notes.append(f"{is_seen.sum()} training images, or copies of them, are not scored.")
    if not model.training_digests_:
        notes.append("This model does not list its training images, so none could be left out.")
    if not (rows := np.flatnonzero(is_scored & ~is_seen)).size:
        raise InputError(f"{root} holds no readable image that the model has not trained on.")
    images = to_split(entries, groups, classes, model.multilabel_).take(rows)
    return Evaluation(model, images, model.compute_outputs(images.paths).scores, tuple(notes))


def get_report_stem(directory: Path) -> str:
    """A name for the report on `directory` that no other directory's report shares."""
    resolved = directory.resolve()
    return f"evaluation-{resolved.name[:40]}-{compute_digest(str(resolved))[:6]}"
