"""Batches and characters that break other samplers and scorers, through the public calls."""

from pytest import approx

import treemelt as tm
from tests.support import GPT2, PROSE


def test_prompts_of_very_different_lengths_give_the_texts_they_give_alone(tmp_path):
    together, alone = (
        tm.sample(
            GPT2, ["A", PROSE], [1], 2, max_tokens=6, batch_size=size, out=tmp_path / str(size)
        ).samples()
        for size in (4, 1)
    )
    assert together["text"].tolist() == alone["text"].tolist()


def test_a_sentence_scores_the_same_in_batches_of_1_4_and_5(scorer):
    texts = ["The cat sat.", "No", "The cat sat on a very old mat.", "A dog barked twice.", "The"]
    one, four, five = (scorer.score(texts[:size])["logprob"][0] for size in (1, 4, 5))
    assert (four, five) == approx((one, one), abs=1e-4)


def test_a_sampled_character_that_spans_tokens_is_stored_whole(tmp_path):
    row = tm.sample(GPT2, ["🦊" * 8], [0], 1, max_tokens=6, out=tmp_path).samples().iloc[0]
    assert row["text"] == "🦊🦊" and row["offsets"].tolist() == [0, 0, 0, 1, 1, 1]
