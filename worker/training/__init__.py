"""Fit and calibrate models from recipes. This needs the `train` extra."""
