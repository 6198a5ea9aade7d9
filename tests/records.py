"""Small records for tests."""

from dataclasses import replace

from dnt_core.study.experiments import Cell, build_spec
from dnt_core.study.record import Record, get_record_path, list_record_files
from dnt_core.study.results import tabulate_records

TEST_KEYS = ("predictions", "scores", "difficult", "duplicates")
HARDWARE = {"processor": "test", "cores": 1, "device": "cpu"}


def make_record(labels, cell=None, profile="paper", seed=0, settings=None, date="2027", **fields):
    """`fields` holds keys of Record.test, and fields of Record."""
    test = {name: fields.pop(name) for name in TEST_KEYS if name in fields}
    test |= {"ids": [f"{index}.png" for index in range(len(labels))], "labels": labels}
    spec = build_spec(cell or Cell("krb", "voc2007"), profile, seed, overrides=settings)
    provenance = {"date": date, "hardware": HARDWARE}
    record = Record(spec, spec.revision, "f", list("abcd"), 9, [], {}, provenance, {}, test=test)
    return replace(record, **fields)


def make_scored_record(correct_count, cell, profile="paper", **fields):
    """Of 100 test images, the first `correct_count` are predicted correctly."""
    predictions = [0] * correct_count + [1] * (100 - correct_count)
    fields.setdefault("history", [{"epoch": n, "loss": 1, "right": "00" * 13} for n in (1, 2)])
    return make_record([0] * 100, cell, profile, predictions=predictions, **fields)


def write_records(directory, *records):
    """Returns the rows of every record in `directory`."""
    for record in records:
        record.write(get_record_path(directory, record.spec, record.fingerprint))
    return tabulate_records(list_record_files(directory))
