"""spaCy's trees of a treebank's text against its gold trees, and the English test on short texts.

A pipeline that is not installed is skipped.
"""

import time
from pathlib import Path

import numpy as np

import treemelt as tm
from treemelt.languages.identification import SHORT_BYTES, is_english
from treemelt.languages.segmentation import word_spans
from treemelt.parsing.spacy_parser import spacy_parser
from treemelt.readers.treebanks import as_forest, read_conllu
from treemelt.stats.estimator import estimate_mean

PIPELINES = (
    "de_core_news_sm",
    "de_core_news_md",
    "es_core_news_md",
    "fr_core_news_md",
    "pt_core_news_md",
    "ru_core_news_lg",
    "zh_core_web_sm",
)
MEASURES = {
    "length": lambda forest: np.diff(forest.word_offsets),
    "depth": tm.Forest.depth,
    "graph distance": tm.Forest.mean_distance,
    "dependency distance": tm.Forest.dependency_distance,
}


def _spans(forest: tm.Forest) -> set[tuple[int, int, int]]:
    return {(tree.document, *tree.span) for tree in forest}


def _against_gold(data: Path, name: str) -> None:
    parser = spacy_parser(f"spacy:{name}")
    documents = read_conllu(data / f"languages/pud-{parser.language}.conllu.gz")
    gold, texts = as_forest(documents), [document.text for document in documents]
    start = time.process_time()
    found = tm.Forest.concat(parser.stream(texts, False, [""] * len(texts)))
    speed = found.word_offsets[-1] / (time.process_time() - start)
    cells = []
    for measure in MEASURES.values():
        band = estimate_mean(measure(gold).astype(float), gold.sentences["document"], (0, np.inf))
        half_width = (band.high - band.low) / 2
        cells.append(f"{np.nanmean(measure(found)):.2f} ({band.value:.2f} ± {half_width:.2f})")
    split_right = len(_spans(gold) & _spans(found)) / len(gold)
    print(f"| `{name}` | {' | '.join(cells)} | {split_right:.0%} | {speed:,.0f} |")
    lengths = np.bincount(gold.sentences["document"], np.diff(gold.word_offsets))
    print(f"  Words in a document: median {np.median(lengths):.0f}, most {max(lengths):.0f}")


def _short_texts(path: Path, whole: bool) -> list[str]:
    """Sentences under the limit, or else the first five words of any."""
    texts = [one.text for document in read_conllu(path) for one in document.sentences]
    if not whole:
        texts = [text[: [end for _, end in word_spans(text)][:5][-1]] for text in texts]
    return [text for text in texts if len(text.encode()) < SHORT_BYTES]


def main(data: Path) -> None:
    print(f"| Pipeline | {' | '.join(MEASURES)} | Sentences split right | Words a second |")
    for name in PIPELINES:
        try:
            _against_gold(data, name)
        except tm.InputError as error:
            print(f"{name} is skipped. {error}")
    files = [data / "treebanks/ewt-dev.conllu.gz", *sorted(data.glob("languages/pud-*.conllu.gz"))]
    for path in files:
        texts = _short_texts(path, whole="ewt" in path.name)
        share = np.mean(list(map(is_english, texts)))
        print(f"{path.name}: {share:.1%} of {len(texts):,} short texts are taken for English")
