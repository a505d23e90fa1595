from functools import cache
from itertools import product

import numpy as np
import pytest
from pytest import approx

from treemelt.parsing.decode import best_heads, best_spans, span_row


@pytest.mark.parametrize("seed", range(10))
def test_cky_finds_the_best_of_all_trees(seed):
    n = 6
    gain = np.random.default_rng(seed).normal(size=n * (n + 1) // 2).astype(np.float32)

    @cache
    def totals(start, end):
        below = [
            a + b for k in range(start + 1, end) for a in totals(start, k) for b in totals(k, end)
        ]
        return [total + max(gain[span_row(start, end, n)], 0) for total in below or [0]]

    assert gain[best_spans(gain, n)[:, 2]].clip(0).sum() == approx(max(totals(0, n)), abs=1e-5)


def is_tree(heads):
    above = list(heads)
    for _ in heads:
        above = [head and heads[head - 1] for head in above]
    return not any(above) and list(heads).count(0) == 1


def is_projective(heads):
    arcs = [sorted(arc) for arc in enumerate(heads, start=1)]
    return not any(a < c < b < d for a, b in arcs for c, d in arcs)


@pytest.mark.parametrize("seed", range(20))
def test_heads_form_a_tree_as_good_as_the_best_projective_one(seed):
    score = np.random.default_rng(seed).normal(size=(4, 5)).astype(np.float32)
    trees = [h for h in product(range(5), repeat=4) if is_tree(h) and is_projective(h)]
    heads = best_heads(score)
    assert is_tree(heads)
    assert score[range(4), heads].sum() >= max(score[range(4), h].sum() for h in trees) - 1e-5
