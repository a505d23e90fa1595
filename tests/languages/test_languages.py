import math
import re
import unicodedata

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import treemelt as tm
from tests.support import PROSE
from tests.support.texts import CHINESE, GERMAN, RUSSIAN, SALAD, SPANISH, THAI
from treemelt.core.errors import InputError
from treemelt.languages.confusion import confusion, foreign_line, foreign_word, shows_language
from treemelt.languages.expectation import expected_language
from treemelt.languages.frequencies import has_word_list, word_list
from treemelt.languages.identification import LANGUAGES, identify, is_english
from treemelt.languages.language import language, language_code
from treemelt.languages.segmentation import split_words, tokens, word_spans, words
from treemelt.parsing.sentences import sentence_spans

ENGLISH_LINE = "I hope that this helps you with your journey."


def test_languages_are_identified():
    texts = [PROSE, GERMAN, SPANISH, RUSSIAN, CHINESE, THAI, PROSE.upper(), "42", ""]
    assert list(map(identify, texts)) == ["en", "de", "es", "ru", "zh", "th", "en", None, None]


def test_only_a_clearly_foreign_text_is_not_english():
    assert not any(map(is_english, [GERMAN, SPANISH, RUSSIAN, CHINESE, THAI]))
    assert all(map(is_english, [PROSE, SALAD["rare words"], "Ciao", "", "\ud800" * 100]))


def test_scripts_without_spaces_are_split_into_words():
    assert words("🦊 我们今天去北京。") == ["我们", "今天", "去", "北京"]
    assert words("ฉันกินข้าว") == ["ฉัน", "กิน", "ข้าว"]


def test_a_word_keeps_its_vowel_signs_and_apostrophes():
    assert words("मुझे नहीं पता, l'homme don’t") == ["मुझे", "नहीं", "पता", "l'homme", "don’t"]


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.text() | st.text("a 我们𠀀ก\n\x1c\u3000-'🦊\u0301"))
def test_tokens_join_into_the_text_and_none_is_blank(text):
    found = tokens(text)
    assert "".join(found) == text.rstrip()
    assert all(token.strip() for token in found)


@pytest.mark.parametrize(
    ("language", "common", "rare"),
    [
        ("en", "The", "quince"),
        ("de", "daß", "Straßenbahn"),
        ("zh", "這個", "鸚鵡"),
        ("tr", "İçin", "ayva"),
    ],
)
def test_word_lists_rank_words_however_they_are_written(language, common, rare):
    listed = word_list(language)
    assert listed.rarity[listed.normalise(common)] < listed.rarity[listed.normalise(rare)] < 1


def test_a_language_may_have_no_list():
    assert has_word_list("no")
    assert not has_word_list("th")


def test_a_line_in_another_language_is_found():
    assert foreign_line(f"{GERMAN}\n{ENGLISH_LINE}", "de") == ENGLISH_LINE
    assert foreign_line(f"{CHINESE}\n{ENGLISH_LINE}", "zh") == ENGLISH_LINE
    assert foreign_line(CHINESE, "ja") == CHINESE
    assert foreign_line(f"{GERMAN} {ENGLISH_LINE}", "de")
    assert foreign_line(f'"{ENGLISH_LINE}"', "de")


@pytest.mark.parametrize(
    "line",
    [
        "```python\n# read every line of the file into a list\n```",
        "for line in open(path): print(line.strip(), end=marker)",
        "Nutze `git commit --amend to change the last message` dafür.",
        f'Sie schrieb: "{ENGLISH_LINE}"',
        f"> {ENGLISH_LINE}",
        "1. The Lord of the Rings (John Ronald Reuel Tolkien)",
        "Massachusetts Institute of Technology, New York University",
        "https://example.org/how-to-travel-by-train-in-the-north",
        "Thank you!",
    ],
)
def test_code_names_and_quotations_are_not_confusion(line):
    assert foreign_line(f"{GERMAN}\n{line}", "de") is None


def test_language_codes_are_checked():
    assert [language_code(code) for code in ("DE", "pt-BR", "zh_Hans", "nb")] == [
        "de",
        "pt",
        "zh",
        "no",
    ]
    for wrong in ("Klingon", "xx", "", "jp", "ha"):
        with pytest.raises(InputError, match="ISO 639-1"):
            language_code(wrong)


def test_measured_words_follow_each_script():
    assert split_words("我们今天去北京。OK!") == ["我们", "今天", "去", "北京", "。", "ok", "!"]
    assert split_words("मुझे नहीं पता।") == ["मुझे", "नहीं", "पता", "।"]
    assert split_words("İyi günler") == ["iyi", "günler"]
    assert split_words(unicodedata.normalize("NFD", GERMAN)) == split_words(GERMAN)


def test_english_words_are_those_that_the_references_were_built_on():
    for text in (PROSE, *SALAD.values(), f"{PROSE} Beijing is 北京市, and Delhi दिल्ली."):
        assert split_words(text) == re.findall(r"\w+(?:['’]\w+)*|[^\w\s]", text.lower())


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.text() | st.text("a_ 我们𠀀ก\u0e31\n\x1c\u3000-'🦊\u0301\u200d"))
def test_word_spans_cover_all_but_white_space(text):
    assert "".join(text[start:end] for start, end in word_spans(text)) == "".join(text.split())


def test_every_language_has_a_script_to_test_words_against():
    assert all(foreign_word("…", code) is None for code in LANGUAGES)
    unspaced = {code for code in LANGUAGES if not language(code).has_spaces}
    assert unspaced == {"bo", "ja", "km", "lo", "my", "th", "zh"}


def test_non_words_are_counted_by_the_language_s_own_list():
    assert language("ru").unlisted_share(RUSSIAN) < 0.05
    assert language("de").unlisted_share("Der Zug fuhr schnörzig über grxl Brücken") == 0.5
    assert math.isnan(language("zh").unlisted_share(CHINESE))


@pytest.mark.parametrize(
    ("code", "text", "word"),
    [
        ("zh", "这个问题非常 important，我们需要讨论。", "important"),
        ("ru", "Это очень 重要 для нас.", "重要"),
        ("de", "Das ist sehr важно für uns.", "важно"),
        ("ko", "이것은 とても 중요합니다.", "とても"),
        ("en", "This is very 重要 to us.", "重要"),
        ("zh", "我在 Bank of America 用 iPhone 和 Wi-Fi，走了 5 km。", None),
        ("zh", "机器学习（machine learning）用 `print` 和 <strong>value_of</strong>。", None),
        ("ru", "Откройте index.html или напишите «thank you».", None),
        ("en", "Beijing (北京) and Москва lie 2πr apart, by 5 µm ❤️ 𝑥.", None),
        ("ja", "東京のコーヒーはおいしい。人々も。", None),
        ("sr", "Ovo je naša kuća.", None),
    ],
)
def test_a_word_in_another_script(code, text, word):
    assert foreign_word(text, code) == word


def test_a_short_reply_shows_only_a_language_that_it_is_clearly_in():
    replies = ["Sorry, I cannot.", "42", "```\nprint(1)\n```", "Ich weiß es nicht.", GERMAN]
    assert [shows_language(reply, "de") for reply in replies] == [False] * 3 + [True] * 2


def test_a_word_of_the_prompt_is_a_quotation():
    assert foreign_word("It means that 重要 things come first.", "en", "What is 重要?") is None


@pytest.mark.parametrize(
    ("prompt", "declared", "code"),
    [
        (GERMAN, None, "de"),
        (CHINESE, "python", "zh"),
        (PROSE, "pt-BR", "pt"),
        (None, "Japanese", "ja"),
        ("2 + 2 =", None, None),
        ("Write a poem about the sea, and reply in French.", None, None),
        ("Write a poem about the sea, in plain English.", None, "en"),
        (f"Übersetze diesen Text: {GERMAN}", None, None),
        ("Schreibe auf Französisch ein Gedicht über das Meer.", None, None),
        ("Schreibe auf Deutsch ein Gedicht über das Meer.", None, "de"),
        (f"请用英文总结：{CHINESE}", None, None),
        (f"Please summarise the following story for me.\n{GERMAN}", None, None),
    ],
)
def test_the_language_that_a_prompt_calls_for(prompt, declared, code):
    assert expected_language(prompt, declared) == code


@pytest.mark.parametrize(
    ("language", "sentences"),
    [
        ("de", ["Im 19. Jahrhundert wuchs die Stadt.", "Der 2. Weltkrieg endete 1945.", "Gut."]),
        ("de", ["Zum 50. Geburtstag kamen 12.", "Dann gingen sie."]),
        ("de", ["Er sagte: „Ich warte.“", "Dann ging er nach Hause."]),
        ("fr", ["M. Dupont et Mme. Martin sont arrivés hier.", "Il pleuvait."]),
        ("cs", ["Narodil se v 19. století v Praze.", "Zemřel v Brně."]),
        ("zh", ["他说：“今天下雨了。”", "然后他就走了。", "“好。”", "她说。"]),
    ],
)
def test_ordinals_titles_and_closing_marks_stay_in_their_sentences(language, sentences):
    text = ("" if language == "zh" else " ").join(sentences)
    assert [text[start:end] for start, end, _ in sentence_spans(text, language)] == sentences


@pytest.mark.parametrize(
    ("text", "language", "strays"),
    [
        ("Sorry, I can't help.", "de", True),
        ("Sorry, I can't help.", "zh", True),
        ("Ja, das stimmt.", "de", False),
        ("Hamlet by William Shakespeare.", "de", False),
        ("pip install numpy", "de", False),
        ("Lies das:\n1. The Curious Incident of the Dog in the Night-Time", "de", False),
        ("Der Fehler:\nTypeError: cannot read properties of undefined", "de", False),
        ("首都：東京都\n国立国会図書館東京本館所蔵資料参照", "ja", False),
        ("日本的首都是东京，那里有很多人。", "ja", True),
    ],
)
def test_a_short_refusal_strays_and_titles_and_errors_do_not(text, language, strays):
    assert bool(confusion(text, language)) == strays


@pytest.mark.parametrize(
    ("sentence", "days"),
    [
        (
            "Am {} gehe ich morgens eine halbe Stunde im Park laufen und dehne mich danach. ",
            "Montag Dienstag Mittwoch Donnerstag Freitag Samstag Sonntag",
        ),
        (
            "В {} я утром полчаса бегаю в парке, а потом делаю растяжку и завтракаю. ",
            "понедельник вторник среду четверг пятницу субботу воскресенье",
        ),
    ],
)
def test_a_weekly_plan_is_no_loop_in_any_language(sentence, days):
    plan, stuck = ("".join(map(sentence.format, d)) for d in (days.split(), days.split()[:2] * 4))
    assert tm.diagnose([plan, stuck])["state"].tolist() == ["fluent", "looping"]


@pytest.mark.parametrize(
    ("text", "answer"),
    [
        ("Die richtige Antwort ist 3,5.", "3.5"),
        ("Das Ergebnis der Rechnung ist 1.000.", "1000"),
        ("Das Haus kostet insgesamt 1.234,50 Euro.", "1234.5"),
        ("Das Haus kostet insgesamt 25,000 Euro.", "25000"),
        ("La bonne réponse est 1 000, et non 12.", "1000"),
        ("La respuesta correcta es 3.5 metros.", "3.5"),
        ("The house costs a total of 1,250 dollars.", "1250"),
        ("The result of the division is 1.250", "1.25"),
        ("答案是B。", "B"),
        ("答えはCです。", "C"),
        ("Die richtige Antwort ist B, nicht A.", "B"),
    ],
)
def test_answers_are_read_as_their_language_writes_them(text, answer):
    assert tm.grade(pd.DataFrame({"text": [text], "answer": [answer]}))["correct"].all()
