"""arklex-search with default settings, so that it reviews what the model paraphrased."""

import ours


def build(job):
    # With a role of its own, a real model cannot reuse the other contender's prompt.
    return ours.build(job | {"review_model": None, "role": "press assistant"})
