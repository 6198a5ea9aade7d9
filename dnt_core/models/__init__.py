"""What the four classifiers share."""
