"""Which measures rest on a portion of a large source, for the terminal and the page."""

from treemelt.analysis.measured_run import Slice
from treemelt.measures.measure import Costly
from treemelt.reporting.wording import count

_MEASURED: dict[Costly, str] = {
    "trees": "Grammar and likeness to human text",
    "embeddings": "Sentiment and semantic diversity",
}


def portion_note(part: Slice) -> str:
    """Empty where every text was read."""
    said = [
        f"{what} are measured on {count(int(chosen.sum()), 'text')}, drawn at random."
        for reads, what in _MEASURED.items()
        if not (chosen := part.in_portion(reads)).all()
    ]
    if said:
        said.append(f"`treemelt report --all-texts` reads all {len(part.texts):,}.")
    return " ".join(said)
