"""Texts that break other parsers, from the text all the way to the trees."""

import textwrap

import pytest

import treemelt as tm
from tests.support import PROSE


def test_a_hard_wrapped_book_gets_the_same_trees():
    flat = " ".join(PROSE.split())
    wrapped, whole = (tm.parse(text) for text in (textwrap.fill(flat, 30), flat))
    assert [tree.brackets() for tree in wrapped] == [tree.brackets() for tree in whole]


def test_a_chat_reply_gets_a_tree_for_each_heading_item_and_line_of_code():
    forest = tm.parse("## Two tips\n- **Sleep** well\n- Eat less\n```\nx = 2\n```")
    assert [" ".join(tree.words) for tree in forest] == [
        "Two tips", "Sleep well", "Eat less", "```", "x = 2", "```",
    ]  # fmt: skip


def test_a_long_chinese_text_is_said_not_to_be_english_and_its_neighbour_is():
    with pytest.warns(UserWarning, match="not English"):
        forest = tm.parse(["火车一大早就出发了，大多数旅客还在睡觉。" * 200, "The train left."])
    english = forest.sentences["document"] == 1
    assert (forest.sentences["english"] == english).all()
    assert ((forest.confidence() > 0) == english).all()
