"""What is wrong with a dataset: its counts, duplicates, conflicting labels and unreadable files."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable
from dataclasses import dataclass

from ..base.errors import format_truncated_list
from ..base.files import PathLike, compute_file_digest
from .catalog import CATALOG
from .dataset import Dataset, Entry, Split
from .label_table import DEFAULT_OPTIONS, TableOptions
from .loading import check_entries, list_dataset, load_dataset, to_split


@dataclass(frozen=True)
class Audit:
    dataset: Dataset
    images: Split  # every readable one
    unreadable: dict[str, str]
    identical_groups: list[list[Entry]]
    duplicate_groups: list[list[Entry]]  # near-duplicates, identical files included

    def count_conflicts(self) -> Counter[str]:
        """How many groups of near-duplicates carry each combination of different labels."""
        labels = ({" + ".join(entry.labels) for entry in group} for group in self.duplicate_groups)
        return Counter(" / ".join(sorted(names)) for names in labels if len(names) > 1)

    def list_duplicate_files(self) -> list[tuple[str, list[str]]]:
        """Each group's kind and files. Conflicts come first, with each file's label."""
        rows = []
        for group in self.duplicate_groups:
            files = [
                str(entry.path.relative_to(self.dataset.root, walk_up=True)) for entry in group
            ]
            if len({entry.labels for entry in group}) > 1:
                labels = (" + ".join(entry.labels) for entry in group)
                rows.append(("Conflict", list(map("{} ({})".format, files, labels))))
            else:
                is_identical = len({compute_file_digest(entry.path) for entry in group}) == 1
                rows.append(("Identical" if is_identical else "Near-duplicates", files))
        return sorted(rows)

    def list_findings(self) -> list[tuple[str, str]]:
        data, source, conflicts = (
            self.dataset,
            CATALOG.get(self.dataset.name),
            self.count_conflicts(),
        )
        counts = len(data.classes), len(data.train), len(data.test_with_duplicates)
        stated = (source.classes, source.train, source.test) if source else (0, 0, 0)
        rows = [
            (name, f"{count:,}" + (f" (paper: {paper:,})" if paper else ""))
            for name, count, paper in zip(
                ("Classes", "Training", "Test"), counts, stated, strict=True
            )
        ]
        if data.duplicates:
            rows.append(("Test copies of training", f"{len(data.duplicates)}, not scored"))
        commonest = format_truncated_list([f"{k} ({n})" for k, n in conflicts.most_common()], 3)
        rows += [
            ("Groups of identical files", str(len(self.identical_groups))),
            ("Groups of near-duplicates", str(len(self.duplicate_groups))),
            ("With conflicting labels", f"{conflicts.total()}: {commonest}" if conflicts else "0"),
            ("Unreadable files", str(len(self.unreadable))),
        ]
        rows += [("Unreadable", f"{path}: {reason}") for path, reason in self.unreadable.items()]
        return rows + [("Note", caveat) for caveat in data.caveats]


def audit_dataset(
    name_or_path: PathLike,
    data_dir: PathLike | None = None,
    options: TableOptions = DEFAULT_OPTIONS,
) -> Audit:
    dataset = load_dataset(
        name_or_path, data_dir=data_dir, skip_unreadable=True, **options._asdict()
    )
    listing = list_dataset(dataset.name, data_dir, options)[1]
    entries, groups, unreadable = check_entries(listing.entries)
    digests = [compute_file_digest(entry.path) for entry in entries]
    images = to_split(entries, groups, dataset.classes, dataset.multilabel)
    return Audit(
        dataset, images, unreadable, _group_by(entries, digests), _group_by(entries, groups)
    )


def _group_by(entries: list[Entry], keys: Iterable[Hashable]) -> list[list[Entry]]:
    groups = defaultdict(list)
    for entry, key in zip(entries, keys, strict=True):
        groups[key].append(entry)
    return [group for group in groups.values() if len(group) > 1]
