"""Choosing the passages to show a model, or to quote when there is none."""
