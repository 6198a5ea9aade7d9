"""What several notebooks share: their parameters, display helpers, a plot style and a few plots."""
