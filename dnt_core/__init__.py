"""Two image-classification papers, reproduced: DNT, and KRB against bag-of-words."""

import os
import warnings
from pathlib import Path

import lazy_loader

# Libraries that import tqdm.auto ask for widgets in a notebook; the pages are meant to have none.
warnings.filterwarnings("ignore", message="IProgress not found")

# A waiting OpenMP thread spins 300,000 times by default, which stalls two trainings that share the
# cores. libgomp reads this as it loads, so it must be set before torch is imported.
if "OMP_WAIT_POLICY" not in os.environ:
    os.environ.setdefault("GOMP_SPINCOUNT", "3000")

# numba refuses to import a cached kernel where neither the package nor the home is writable.
if "DNT_CACHE_DIR" in os.environ and not os.access(__path__[0], os.W_OK):
    os.environ.setdefault(
        "NUMBA_CACHE_DIR", str(Path(os.environ["DNT_CACHE_DIR"], "numba").expanduser())
    )

# The names in __init__.pyi load on first use, so that importing the package does not import torch.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
