import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import settings
from PIL import Image

from dnt_core import cli, load_dataset

settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=30)
settings.load_profile("seeded")

SHARED = Path(__file__).resolve().parents[2] / "shared"


@pytest.fixture(scope="session", autouse=True)
def private_directories(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("DNT_CACHE_DIR", str(tmp_path_factory.mktemp("cache")))
        patch.setenv("DNT_DATA_DIR", str(tmp_path_factory.mktemp("data")))
        yield


@pytest.fixture(scope="session")
def shared():
    if not SHARED.is_dir():
        pytest.skip("../shared is not here")
    return SHARED


@pytest.fixture(scope="session")
def tiles():
    return load_dataset("demo-tiles")


@pytest.fixture(scope="session")
def mosaics():
    return load_dataset("demo-mosaics")


@pytest.fixture
def tiny():
    """Settings for a network that trains in a moment and needs no download."""
    return {"backbone": "test_resnet", "pretrained": False, "hidden": 32, "image_size": 64}


@pytest.fixture
def write_images(tmp_path):
    """Writes a different small image at each relative path, and returns the directory."""
    rng = np.random.default_rng(0)

    def write(*names):
        for name in names:
            path = tmp_path / "images" / name
            path.parent.mkdir(parents=True, exist_ok=True)
            pixels = Image.fromarray(rng.integers(256, size=(8, 8, 3), dtype=np.uint8))
            pixels.resize((48, 48), Image.Resampling.BICUBIC).save(path, "PNG")
        return tmp_path / "images"

    return write


@pytest.fixture
def dnt(monkeypatch, capsys, tmp_path):
    """Runs the command line in a temporary directory."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["dnt", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            cli.main()
        out, err = capsys.readouterr()
        return SimpleNamespace(code=stop.value.code or 0, out=out, err=err)

    return run
