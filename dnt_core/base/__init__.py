"""What both papers need: backbones, devices, the cache, timing and saved models."""
