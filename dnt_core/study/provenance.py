"""Where and with what a run was made."""

import json
import platform
import re
import subprocess
from contextlib import suppress
from datetime import UTC, datetime
from importlib import metadata
from pathlib import Path
from typing import Any

from ..base.files import PACKAGE_DIRECTORY, PROJECT_DIRECTORY, compute_digest, compute_file_digest
from ..base.threads import get_cpu_count

LIBRARIES = (
    "dnt_core", "torch", "timm", "numpy", "numba", "scikit-learn", "pillow",
    "opencv-contrib-python-headless", "onnxruntime",
)  # fmt: skip


def collect_provenance(settings: dict[str, Any] | None = None) -> dict[str, Any]:
    """`settings` are a classifier's parameters; those with a device say what it ran on."""
    hardware: dict[str, Any] = {
        "processor": get_processor_name(),
        "cores": get_cpu_count(),
        "device": "cpu",
    }
    precision = "float32"
    if settings and "device" in settings:
        import torch

        from ..base.device import select_device, select_precision

        device = select_device(settings["device"])
        name = torch.cuda.get_device_name(device) if device.type == "cuda" else device.type
        hardware |= {"device": name, "threads": torch.get_num_threads()}
        precision = str(select_precision(device, settings["precision"])).removeprefix("torch.")
    versions = {"python": platform.python_version()}
    for library in LIBRARIES:
        with suppress(metadata.PackageNotFoundError):  # conda names some differently
            versions[library] = metadata.version(library)
    return {
        "date": datetime.now(UTC).isoformat(timespec="seconds"),
        "commit": get_commit(),
        "code": compute_code_digest(),
        "versions": versions,
        "hardware": hardware,
        "precision": precision,
    }


def compute_code_digest() -> str:
    """A hash of the packages that a run's result depends on."""
    packages = "base", "data", "models", "fusion", "signatures"
    files = sorted(path for name in packages for path in (PACKAGE_DIRECTORY / name).rglob("*.py"))
    return compute_digest([compute_file_digest(path) for path in files])[:12]


def has_code_changed(provenance: dict[str, Any]) -> bool:
    """A record without a code digest predates it, so its code differs."""
    return provenance.get("code") != compute_code_digest()


def get_processor_name() -> str:
    with suppress(OSError):
        if match := re.search(r"model name\s*: (.+)", Path("/proc/cpuinfo").read_text()):
            return match[1]
    return platform.processor() or platform.machine()


def get_commit() -> str | None:
    """The library's commit, ending in "+" if it has uncommitted changes."""

    def run_git(*arguments: str) -> str:
        return subprocess.check_output(
            ["git", *arguments], cwd=PROJECT_DIRECTORY, text=True
        ).strip()

    with suppress(OSError, subprocess.CalledProcessError, metadata.PackageNotFoundError):
        if (PROJECT_DIRECTORY / ".git").exists():
            changed = run_git("status", "--porcelain", "dnt_core")
            return run_git("rev-parse", "--short=10", "HEAD") + ("+" if changed else "")
        origin = json.loads(metadata.distribution("dnt_core").read_text("direct_url.json") or "{}")
        return origin.get("vcs_info", {}).get("commit_id", "")[:10] or None
    return None
