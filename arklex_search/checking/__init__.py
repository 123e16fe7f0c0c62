"""How well sources back a sentence: what code can be certain of, and a model's review."""
