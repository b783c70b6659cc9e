"""Recipes, fitting, calibration and evaluation. Needs the `train` extra."""
