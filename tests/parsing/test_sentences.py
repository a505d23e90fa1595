import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support import PROSE
from treemelt.languages.identification import is_english
from treemelt.parsing.sentences import split_sentences


def words(text):
    return [" ".join(sentence.words) for sentence in split_sentences(text)]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            "Dr. Lee met J. Smith in the U.S. last May. It rained.",
            ["Dr. Lee met J. Smith in the U.S. last May .", "It rained ."],
        ),
        (
            'He said, "It is late. We can\'t stay." "Why?" asked Tom.',
            ['He said , " It is late .', "We ca n't stay . \"", '" Why ? " asked Tom .'],
        ),
        (
            "“It’s Ann’s,” she said. (It was not.) Fine.",
            ["“ It ’s Ann ’s , ” she said .", "( It was not . )", "Fine ."],
        ),
        (
            "Pay $1,000.50 at https://a.org/x?y=1. Mail a.b@c.org 👨‍👩‍👧!",
            ["Pay $ 1,000.50 at https://a.org/x?y=1 .", "Mail a.b@c.org 👨‍👩‍👧 !"],
        ),
        (
            "A well-known e-mail cannot help.[3] Next.",
            ["A well - known e-mail can not help . [ 3 ]", "Next ."],
        ),
        ("1. Mix the flour 2. Add the eggs", ["1 . Mix the flour", "2 . Add the eggs"]),
        (
            "He was born on May\n12. His father left.",
            ["He was born on May 12 .", "His father left ."],
        ),
        ("a\u200b \x00b\x1b c\u200bd", ["a b c\u200bd"]),
    ],
)
def test_sentences_and_words(text, expected):
    assert words(text) == expected


def test_markdown_items_are_sentences_and_only_their_markup_is_dropped():
    text = (
        "# Tips\nUse **bold** for 2**3:\n- first one\n* second\n  goes on\n1. "
        "**Third**\n```py\nx = 1  # c\n```\nDone"
    )
    assert words(text) == [
        "Tips", "Use bold for 2 ** 3 :", "first one", "second goes on", "1 . Third",
        "``` py", "x = 1 # c", "```", "Done",
    ]  # fmt: skip


@pytest.mark.parametrize("line_break", ["\n", "\r\n"])
def test_a_line_break_inside_a_sentence_is_a_space(line_break):
    flat = " ".join(PROSE.split())
    assert words(flat.replace(" ", line_break)) == words(flat)


PIECES = [*" \n\t.!?\"'()-*#`•1aB\u200b\x00é字🦊", "**", "\n\n", "1. ", "Mr.", "n't", "www."]


@given(st.one_of(st.text(max_size=60), st.lists(st.sampled_from(PIECES), max_size=40).map("".join)))
def test_words_keep_their_offsets_and_no_letter_is_lost(text):
    sentences = list(split_sentences(text))
    spans = [span for sentence in sentences for span in sentence.spans]
    assert [text[a:b] for a, b in spans] == [word for s in sentences for word in s.words]
    assert all(a[1] <= b[0] for a, b in zip(spans, spans[1:], strict=False))
    assert all(text[s.start : s.end] == s.text and s.start <= s.spans[0][0] for s in sentences)
    assert [c for a, b in spans for c in text[a:b] if c.isalnum()] == [
        c for c in text if c.isalnum()
    ]


def test_short_texts_are_told_apart_too():
    english = ["Hi", "Men die.", "Maria met Giuseppe.", "Ha ha ha.", "Zymurgy quoin fjeld syzygy."]
    others = ["Ich bin müde.", "Das ist richtig.", "No lo sé.", "Да.", "好的。"]
    assert list(filter(is_english, english + others)) == english


def test_other_languages_are_told_from_english_and_from_salad():
    assert not is_english(
        "Der Zug fuhr am frühen Morgen ab, und die meisten Reisenden schliefen noch. " * 3
    )
    assert not is_english("火车一大早就出发了，大多数旅客还在睡觉。" * 5)
    assert (
        is_english(PROSE)
        and is_english("Pedrocat owning Sleep Entry bog milallasamb narr " * 3)
        and is_english("Ciao")
    )


@pytest.mark.parametrize(
    "first",
    ["She gave it to me.", "He said no.", "Do as you may.", "It is art.", "We met in May."],
)
def test_an_ordinary_word_that_looks_like_an_abbreviation_ends_its_sentence(first):
    assert [s.text for s in split_sentences(f"{first} I was happy.")] == [first, "I was happy."]


def test_the_same_words_as_abbreviations_do_not():
    assert len(words("See no. 5 and art. IV of the treaty.")) == 1
