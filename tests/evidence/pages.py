"""Made-up sources."""

import random
from datetime import date, timedelta

from arklex_search.core.types import Source

TODAY = date(2027, 1, 2)
POLICY = (
    "You can return shoes within 30 days, on these conditions:\n\n"
    "- They have not been worn outdoors.\n- The box is intact.\n- You have the receipt.\n\n"
    "Clearance goods are final sale. Personalised pairs are excluded too, unless they are faulty. "
    "Members get an extra fortnight. Postage is deducted when the parcel comes from abroad. "
    "Gift purchases become store credit. Insoles and laces stay yours for reasons of hygiene."
)


def page(title, text, days_old=None, kind="web", url=None):
    return Source(
        url=url or "https://example.org/" + title.replace(" ", "-"),
        title=title,
        kind=kind,
        published=None if days_old is None else TODAY - timedelta(days_old),
        passages=[text] if isinstance(text, str) else text,
    )


def filler(count, seed=0, word="meadow"):
    """Sentences that all differ and answer nothing."""
    pick = random.Random(seed)
    return " ".join(
        f"The {word} {' '.join(''.join(pick.choices('bdgklmaeiou', k=5)) for _ in range(10))}."
        for _ in range(count)
    )
