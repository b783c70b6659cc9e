"""Builds the training data of `default`, from the open sets and the model-written posts.

A large fine-tuned model, the teacher, labels that text, and the small shipped model learns from its
labels (distillation). `plan.toml` says what is read, and `python -m models.teacher` runs the steps.
"""
