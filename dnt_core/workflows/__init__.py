"""From a directory of images to a checked model, outside the run store."""
