import numpy as np
import pytest
from pytest import approx

import treemelt as tm
from tests.support import PROSE


def test_bigram_probabilities_by_hand(tmp_path):
    scorer = tm.Scorer(tm.fit_ngram(["a b a b", "a c"], tmp_path, order=2))
    # Distinct words before each of <s>, <unk>, a, b, c: 2, 0, 2, 1, 1, each plus a half.
    unigram_b = 1.5 / 8.5
    assert np.exp(scorer.tokens("a b")["logprob"][1]) == approx(
        (2 - 0.75) / 3 + 0.75 * 2 / 3 * unigram_b, rel=1e-4
    )


@pytest.mark.parametrize("order", [1, 3, 4])
def test_every_distribution_sums_to_one(tmp_path, order):
    scorer = tm.Scorer(tm.fit_ngram(PROSE.split("\n"), tmp_path, order))
    ids = scorer.model.tensor(
        [scorer.model.vocabulary.encode_prompt("He told me zebra the old man", False)]
    )
    assert scorer.model.forward(ids).logits.exp().sum(-1).cpu().numpy() == approx(1, abs=1e-5)
    seen, scrambled = scorer.score(["The water was calm", "calm was water The"])["logprob"]
    assert seen == approx(scrambled) if order == 1 else seen > scrambled


def test_a_unigram_model_is_a_solvable_null(tmp_path):
    folder = tm.fit_ngram([PROSE], tmp_path / "model", order=1)
    run = tm.sweep(folder, ["The"], [0.5, 1, 2], 20, max_tokens=20, out=tmp_path / "run")
    exact = tm.Scorer(folder).one_step("The", [0.5, 1, 2])["entropy"]
    assert run.curves().query("measure == 'entropy'")["value"].tolist() == approx(
        exact.tolist(), abs=1e-4
    )
