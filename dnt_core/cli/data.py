"""`dnt data`."""

from typing import Annotated

from typer import Argument, Option

from ..base.errors import InputError
from .options import DataDir, Device, LabelColumn, LabelSeparator


def inspect_data(
    name: Annotated[str | None, Argument(help="A catalog name or a directory.")] = None,
    data_dir: DataDir = None,
    label_column: LabelColumn = None,
    label_separator: LabelSeparator = None,
    check_labels: Annotated[
        bool, Option("--check-labels", help="Also name the files whose labels are likely wrong.")
    ] = False,
    device: Device = "auto",
) -> None:
    """List the datasets, or download and audit one."""
    from ..data.catalog import (
        CATALOG,
        format_download_instructions,
        get_dataset_directory,
        is_present,
    )

    if name is None:
        if check_labels:
            raise InputError("--check-labels needs a directory or a dataset's name.")
        for known in CATALOG:
            here = f"present  {get_dataset_directory(known, data_dir)}"
            absent = f"missing  {format_download_instructions(known, data_dir)}"
            print(f"{known:12} {here if is_present(known, data_dir) else absent}")
        return
    from ..data.audit import audit_dataset
    from ..data.download import download
    from ..data.label_table import TableOptions

    if name in CATALOG and not is_present(name, data_dir):
        download(name, data_dir)
    audit = audit_dataset(name, data_dir, TableOptions(label_column, label_separator))
    for heading, finding in audit.list_findings():
        _print_finding(heading, finding)
    for kind, files in audit.list_duplicate_files():
        _print_finding(kind, *files)
    if check_labels:
        from ..signatures.probe import ProbeClassifier
        from ..workflows.label_check import find_label_errors

        suspects = find_label_errors(audit, ProbeClassifier(device=device))
        _print_finding("Likely wrong labels", str(len(suspects)))
        for path, label, suggestion, probability in suspects.itertuples(index=False):
            file = path.relative_to(audit.dataset.root, walk_up=True)
            _print_finding("Likely wrong", f"{file} ({label}): {suggestion}, {probability:.0%}")


def _print_finding(heading: str, *lines: str) -> None:
    print(f"{heading + ':':27}" + f"\n{'':27}".join(lines), flush=True)
