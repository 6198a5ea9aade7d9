"""`dnt run`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ..base.errors import check_choice
from .options import BACKBONE_HELP, DataDir, Device, Profile, RunsDir, Settings, print_to_stderr


def run_experiment(
    experiment: Annotated[str, Argument(help="Such as dnt-table3 or krb-fig9.")],
    profile: Profile = "demo",
    data_dir: DataDir = None,
    runs_dir: RunsDir = Path("runs"),
    dataset: Annotated[
        list[str] | None, Option(help="A name or a directory; repeatable. [default: all on disk]")
    ] = None,
    backbone: Annotated[list[str] | None, Option(help=f"{BACKBONE_HELP} Repeatable.")] = None,
    only: Annotated[
        list[str] | None, Option(help="One of the experiment's runs, such as plain; repeatable.")
    ] = None,
    seed: Annotated[list[int] | None, Option(help="The training seed; repeatable.")] = None,
    split_seed: Annotated[int, Option(help="The seed of the train/test split.")] = 0,
    settings: Settings = None,
    device: Device = "auto",
    dry_run: Annotated[bool, Option("--dry-run", help="List and estimate only.")] = False,
    force: Annotated[bool, Option("--force", help="Run again, and replace the records.")] = False,
    scheduler: Annotated[str | None, Option(help="The address of a Dask scheduler.")] = None,
) -> None:
    """Run an experiment's missing runs, and record each as it finishes."""
    from ..report.parameters import parse_settings
    from ..study.experiments import EXPERIMENTS, build_specs
    from .run_jobs import print_estimates, record_runs

    check_choice("experiment", experiment, EXPERIMENTS)
    definition, overrides = EXPERIMENTS[experiment], parse_settings(settings)
    datasets = definition.select_datasets(profile, dataset or (), data_dir)
    wants_all = not dataset and profile != "demo"
    cells = definition.list_cells(
        () if wants_all and dry_run else datasets, backbone or (), only or ()
    )
    specs = [
        spec
        for training_seed in seed or [0]
        for spec in build_specs(cells, profile, training_seed, split_seed, overrides).values()
    ]
    if dry_run:
        return print_estimates(list(dict.fromkeys(specs)), data_dir, runs_dir, device, force)
    record_runs(specs, data_dir, runs_dir, device, force, scheduler)
    if wants_all and (absent := [name for name in definition.datasets if name not in datasets]):
        print_to_stderr(f"Not on this machine, so not run: {', '.join(absent)}. See `dnt data`.")
