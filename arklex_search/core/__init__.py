"""One turn, from a message to its answer. It decides flow, and knows no language."""
