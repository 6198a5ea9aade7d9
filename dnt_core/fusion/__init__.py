"""The DNT paper: LBP, augmentation, the network and its training."""
