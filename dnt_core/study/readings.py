"""The readings of the DNT paper that are compared on validation images."""

from typing import Any

from ..fusion.settings import FIRST_READING

TRIAL_EPOCHS = 15  # at the paper profile
VALIDATION_FRACTION = 0.4  # of the training images

# On the catalog's datasets, the named runs use this reading.
RECORDED_READING: dict[str, Any] = {"test_view": "crop"}
# The choices made in the first author's Keras code for two related models.
BASELINE: dict[str, Any] = {
    **FIRST_READING,
    "append_global": True,
    "lbp_scale": "frequency",
    "initialisation": "keras",
    "head_order": "dropout-norm",
    "norm_epsilon": 1e-3,
    "norm_momentum": 0.01,
    "lbp_method": "nri_uniform",
    "lbp_source": "image",
    "erasing": 0.5,
}
# By name: a title, and the settings that differ from BASELINE.
CHANGES: dict[str, tuple[str, dict[str, Any]]] = {
    "patches-only": ("No whole-image input", {"append_global": False}),
    "mean-readout": ("Mean readout", {"readout": "mean"}),
    "standardised": ("Standardised histograms", {"lbp_scale": "standardised"}),
    "lbp-view": ("LBP of the CNN's input", {"lbp_source": "view"}),
    "lbp-codes": ("Plain LBP codes", {"lbp_method": "default"}),
    "torch-init": ("torch initialisation", {"initialisation": "torch"}),
    "norm-first": ("Batch norm before dropout", {"head_order": "norm-dropout"}),
    "torch-norm": ("torch batch-norm constants", {"norm_epsilon": 1e-5, "norm_momentum": 0.1}),
    "momentum-0": ("Momentum 0", {"momentum": 0.0}),
    "momentum-95": ("Momentum 0.95", {"momentum": 0.95}),
    "momentum-97": ("Momentum 0.97", {"momentum": 0.97}),
    "nesterov": ("Nesterov", {"nesterov": True}),
    "whole-view": ("Whole image at test time", {"test_view": "whole"}),
    "mirror": ("Mirroring", {"mirror": True}),
    "always-erase": ("Erasing every image", {"erasing": 1.0}),
}
OPTIMISER_CHANGES = ("momentum-0", "momentum-95", "momentum-97", "nesterov")
