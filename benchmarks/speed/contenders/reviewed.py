"""arklex-search with default settings, so that it reviews what the model paraphrased."""

import ours


def build(job):
    return ours.build(job | {"review_model": None})
