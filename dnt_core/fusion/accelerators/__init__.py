"""Hardware-specific implementations of stock torch operations. DNT_ACCELERATORS=0 disables them."""

import os


def is_enabled() -> bool:
    return os.environ.get("DNT_ACCELERATORS") != "0"
