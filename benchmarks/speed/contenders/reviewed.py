"""arklex-search with default settings, on a model that copies no sentence, so all are reviewed."""

import ours


def build(job):
    return ours.build(job | {"model": "rewording", "review_model": None})
