"""Read a file of labelled posts, for training and evaluation."""
