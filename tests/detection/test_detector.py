import json
import textwrap
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch
from pytest import approx
from scipy.special import log_softmax

import treemelt as tm
from tests.support import PROSE, models, run_command
from treemelt.detection.choices import Choices
from treemelt.detection.cleaning import clean
from treemelt.detection.detector import FORMAT, Detector
from treemelt.detection.features import CHOICES, LAYERS, STATES, network
from treemelt.detection.network import MODEL, rotate
from treemelt.detection.prose import is_prose
from treemelt.detection.ridge import Ridge

ASSISTANT = (
    "Regular exercise offers a wide range of benefits for both physical and mental health. "
    "It strengthens the cardiovascular system, helps maintain a healthy weight, and reduces "
    "the risk of chronic conditions such as diabetes and heart disease. Additionally, physical "
    "activity releases endorphins, which can improve mood and alleviate stress. By "
    "incorporating exercise into your daily routine, you can enhance your overall well-being "
    "and enjoy a more balanced, fulfilling life."
)
# Public-domain texts that language models know by heart.
MEMORISED = {
    "Constitution": """We the People of the United States, in Order to form a more perfect Union,
        establish Justice, insure domestic Tranquility, provide for the common defence, promote the
        general Welfare, and secure the Blessings of Liberty to ourselves and our Posterity, do
        ordain and establish this Constitution for the United States of America. All legislative
        Powers herein granted shall be vested in a Congress of the United States, which shall
        consist of a Senate and House of Representatives. The House of Representatives shall be
        composed of Members chosen every second Year by the People of the several States, and the
        Electors in each State shall have the Qualifications requisite for Electors of the most
        numerous Branch of the State Legislature.""",
    "Declaration": """When in the Course of human events, it becomes necessary for one people to
        dissolve the political bands which have connected them with another, and to assume among the
        powers of the earth, the separate and equal station to which the Laws of Nature and of
        Nature's God entitle them, a decent respect to the opinions of mankind requires that they
        should declare the causes which impel them to the separation. We hold these truths to be
        self-evident, that all men are created equal, that they are endowed by their Creator with
        certain unalienable Rights, that among these are Life, Liberty and the pursuit of
        Happiness.""",
    "Genesis": """In the beginning God created the heaven and the earth. And the earth was without
        form, and void; and darkness was upon the face of the deep. And the Spirit of God moved upon
        the face of the waters. And God said, Let there be light: and there was light. And God saw
        the light, that it was good: and God divided the light from the darkness. And God called the
        light Day, and the darkness he called Night. And the evening and the morning were the first
        day. And God said, Let there be a firmament in the midst of the waters, and let it divide
        the waters from the waters.""",
    "Beatitudes": """Blessed are the poor in spirit: for theirs is the kingdom of heaven. Blessed
        are they that mourn: for they shall be comforted. Blessed are the meek: for they shall
        inherit the earth. Blessed are they which do hunger and thirst after righteousness: for they
        shall be filled. Blessed are the merciful: for they shall obtain mercy. Blessed are the pure
        in heart: for they shall see God.""",
}
US_STATES = """Alabama, Alaska, Arizona, Arkansas, California, Colorado, Connecticut, Delaware,
Florida, Georgia, Hawaii, Idaho, Illinois, Indiana, Iowa, Kansas, Kentucky, Louisiana, Maine,
Maryland, Massachusetts, Michigan, Minnesota, Mississippi, Missouri, Montana, Nebraska, Nevada, New
Hampshire, New Jersey, New Mexico, New York, North Carolina, North Dakota, Ohio, Oklahoma, Oregon,
Pennsylvania, Rhode Island, South Carolina, South Dakota, Tennessee, Texas, Utah, Vermont, Virginia,
Washington, West Virginia, Wisconsin and Wyoming"""
NOT_PROSE = {
    "states": f"These are the states of the union: {US_STATES}.",
    "bare states": US_STATES,
    "numbers": " ".join(map(str, range(1, 200))),
    "table": "\n".join(f"| {year} | {year % 97}.5 | in stock |" for year in range(1950, 2000)),
    "code": "".join(f"for x in range({n}):\n    if x is not y: f(x, n={n})\n" for n in range(12)),
    "json": json.dumps([{"name": f"item {n}", "price": n, "sold": True} for n in range(30)]),
}
CHINESE = "火车一大早就出发了，大多数旅客还在睡觉。" * 20
RUSSIAN = "Поезд отправился рано утром, а пассажиры ещё спали, и проводник разносил чай. " * 8


def test_the_rounded_network_agrees_with_plain_transformers():
    tokenizer, plain = models.plain(MODEL)
    ids = [0, *tokenizer(PROSE[:200]).input_ids]
    with torch.no_grad():
        output = plain(torch.tensor([ids]), output_hidden_states=True)
    assert network().tokens(PROSE[:200]).tolist() == ids[1:]
    states, logits = network()(np.array(ids[1:]))
    exact = output.logits[0, :-1].log_softmax(-1).numpy()
    divergence = (np.exp(exact) * (exact - log_softmax(logits, 1))).sum(1)
    assert divergence.mean() < 0.05  # nats; rounding costs about 0.02
    for layer, state in zip(LAYERS, states, strict=True):
        cosines = torch.cosine_similarity(
            torch.tensor(rotate(state)), output.hidden_states[layer][0, 1:]
        )
        assert cosines.mean() > 0.99


def test_choices_equal_their_definitions():
    rng = np.random.default_rng(0)
    logits, tokens = rng.normal(5, 3, (9, 50)), rng.integers(50, size=9)
    logprobs = log_softmax(logits, 1)
    chances, own = np.exp(logprobs), logprobs[np.arange(9), tokens]
    entropy, likelier = -(chances * logprobs).sum(1), logprobs > own[:, None]
    choices = Choices.of(logits, tokens)
    assert choices.logprob == approx(own)
    assert choices.entropy == approx(entropy)
    assert choices.variance == approx((chances * (logprobs + entropy[:, None]) ** 2).sum(1))
    assert choices.rank == approx(likelier.sum(1))
    assert choices.mass_above == approx((chances * likelier).sum(1))
    assert choices.top_logprob == approx(logprobs.max(1))


def test_a_score_does_not_depend_on_the_other_texts():
    together = tm.detect([PROSE, "", ASSISTANT, "<|im_end|> " * 200])
    assert together["score"][2] == tm.detect(ASSISTANT)["score"][0]


def test_verdicts():
    quirky = (
        "Right, so the boiler's packed in again, third time since Michaelmas, and Derek swears "
        "blind it's the diverter valve. Me? I blame the mice. Found one kippered behind the flue "
        "last week, poor sod. Anyhow don't bother fetching Nan's paraffin heater over, we've "
        "borrowed one off the Patels, stinks to high heaven but it'll see us through till Thursday "
        "or thereabouts."
    )
    table = tm.detect([ASSISTANT, quirky, "Too few words to tell.", "a", CHINESE, RUSSIAN, ""])
    assert table["verdict"].tolist() == [
        *("machine-like", "not flagged", "too short", "too short"),
        *("not English", "not English", "too short"),
    ]
    assert table["score"].notna().tolist() == [True] * 4 + [False] * 3
    assert "far more assistant-like" in table["evidence"][0]
    assert table["evidence"][4:].tolist() == ["", "", ""]
    assert list(tm.detect([])) == list(table)


@pytest.mark.parametrize("name", MEMORISED)
def test_memorised_text_is_not_flagged(name):
    [row] = tm.detect(MEMORISED[name]).itertuples()
    assert row.verdict == "not flagged"
    assert row.score <= row.threshold


def test_predictability_alone_flags_nothing_however_high():
    table = drawn(np.random.default_rng(0), np.zeros(1, bool))
    shipped = Detector.load()
    signs = replace(shipped.signs, predictability=replace(shipped.signs.predictability, bias=99))
    table[STATES] = [signs.style.centre - signs.style.scale * np.sign(signs.style.weight)]
    [row] = replace(shipped, signs=signs).judge(table).itertuples()
    assert row.verdict == "not flagged"
    assert "by heart" in row.evidence


def test_what_is_not_prose_gets_no_verdict():
    table = tm.detect([NOT_PROSE["states"], NOT_PROSE["bare states"], NOT_PROSE["numbers"]])
    assert table["verdict"].tolist() == ["not prose"] * 3


@pytest.mark.parametrize("name", NOT_PROSE)
def test_lists_tables_and_code_are_not_prose(name):
    assert not is_prose(clean(NOT_PROSE[name]).text)


def test_sentences_in_markdown_are_prose():
    items = [f"{n}. **Benefit**: {line}." for n, line in enumerate(ASSISTANT.split(". "), 1)]
    assert is_prose(clean("## Exercise\n" + "\n".join(items)).text)


def test_a_disguised_text_keeps_its_score():
    table = tm.detect([ASSISTANT, ASSISTANT.replace("a", "а").replace("e", "e\u200b")])
    assert table["score"][1] == table["score"][0]
    assert table["evidence"][1].startswith(f"{table['evidence'][0]} Look-alike letters")


@pytest.mark.parametrize(
    ("disguise", "named"),
    [
        ({"a": "а"}, "Cyrillic small letter a for a"),
        (dict(zip("aceopxyiIB", "асеорхуіІΒ", strict=True)), "Cyrillic small letter ie for e"),
        ({"o": "ο"}, "Greek small letter omicron for o"),
        ({"e": "ｅ", "t": "𝗍"}, "Fullwidth latin small letter e for e"),
        ({"e": "e\u200b", "i": "\u00adi\u2060"}, "Invisible characters were removed"),
    ],
)
def test_a_disguise_is_undone_and_named(disguise, named):
    cleaned = clean(ASSISTANT.translate(str.maketrans(disguise)))
    assert cleaned.text == ASSISTANT
    assert named in cleaned.disguises()


def test_line_breaks_and_curly_quotes_are_not_read():
    typeset = PROSE.replace('"They', "“They").replace(',"', ",”")
    forms = [typeset, "\ufeff" + PROSE.replace("\n", "\r\n"), PROSE.replace(" ", "\xa0 ")]
    for form in [*forms, textwrap.fill(PROSE, 30)]:
        assert clean(form) == (" ".join(PROSE.split()), {}, 0)


def test_a_long_text_is_read_to_its_limit_only():
    assert len(clean(f"{PROSE} " * 1000).text.split()) == 200
    assert clean("x" * 10**6).text == "x" * 60


def test_other_scripts_are_not_taken_for_look_alikes():
    assert clean(RUSSIAN).text == RUSSIAN.strip()
    assert clean("A café in Malmö").look_alikes == {}


def test_a_refit_is_ridge_regression_scaled_by_left_out_human_scores():
    rng = np.random.default_rng(0)
    features, machine = rng.uniform(size=(20, 30)), np.arange(20) % 3 == 1
    mass = np.where(machine, 0.5 / 7, 0.5 / 13)
    prior = Ridge(features.mean(0), features.std(0), rng.normal(size=30), 0.3)
    design = np.column_stack([(features - prior.centre) / prior.scale, np.ones(20)])

    def solved(rows):
        x, penalties = design[rows], np.diag([*np.full(30, 1.5), 0])
        wanted = (4 * machine - prior(features))[rows]
        change = np.linalg.solve(x.T * mass[rows] @ x + penalties, x.T @ (mass[rows] * wanted))
        return prior(features) + design @ change

    human = np.array([solved(np.arange(20) != row)[row] for row in np.flatnonzero(~machine)])
    fitted = prior.refit(features, machine, 1.5, np.ones(20))
    assert fitted(features) == approx((solved(slice(None)) - human.mean()) / human.std())


def drawn(rng, machine):
    """Features whose two sides differ in a way that the shipped detector knows nothing of."""
    signs = Detector.load().signs
    direction = np.random.default_rng(1).choice([-0.15, 0.15], len(STATES))
    states = signs.style.centre + signs.style.scale * rng.normal(direction * machine[:, None])
    noise = rng.normal(size=(len(machine), len(CHOICES)))
    choices = signs.predictability.centre + signs.predictability.scale * noise
    table = pd.DataFrame(np.hstack([states, choices]), columns=STATES + CHOICES)
    return table.assign(first_choices=0.4, rare_choices=0.1, words=100, declined="", disguises="")


def test_a_fitted_threshold_holds_on_new_human_texts(tmp_path):
    rng, machine = np.random.default_rng(0), np.arange(1000) % 2 == 1
    fitted = Detector.load().adapt(drawn(rng, machine), machine, np.arange(1000), 0.02)
    fitted.save(tmp_path / "d.json")
    verdicts = Detector.load(tmp_path / "d.json").judge(drawn(rng, machine))["verdict"]
    flagged = verdicts == "machine-like"
    assert flagged[~machine].mean() < 0.05  # three standard errors above 0.02
    assert flagged[machine].mean() > 0.8


def test_fitting_needs_enough_varied_texts():
    with pytest.raises(tm.InputError, match="0 human and 0 machine ones. Add texts"):
        tm.fit_detector([CHINESE], [""])
    machine = np.arange(40) % 2 == 1
    with pytest.raises(tm.InputError, match="open alike"):
        Detector.load().adapt(drawn(np.random.default_rng(0), machine), machine, np.zeros(40), 0.01)


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"signs": {"style": {}, "predictability": [0, 1]}}, "Fit it again"),
        ({"signs": {"style": {}, "predictability": [0, 1]}, "format": 2}, "Fit it again"),
        ({"signs": {"style": {}, "predictability": {}}, "format": FORMAT}, "not a detector"),
        ([1, 2], "not a detector"),
    ],
)
def test_a_file_that_cannot_be_used_says_what_to_do(tmp_path, fields, message):
    (tmp_path / "d.json").write_text(json.dumps(fields))
    with pytest.raises(tm.InputError, match=message):
        tm.detect(ASSISTANT, tmp_path / "d.json")


def test_fitting_never_writes_over_its_input(tmp_path):
    for name in ("human.txt", "machine.txt"):
        (tmp_path / name).write_text(PROSE)
    arguments = "detect", "--fit", "human.txt", "machine.txt", "--out", "human.txt"
    assert run_command(*arguments, cwd=tmp_path).returncode == 2
    assert (tmp_path / "human.txt").read_text() == PROSE


def test_the_command_never_calls_a_text_human(tmp_path):
    (tmp_path / "a.txt").write_text(PROSE)
    done = run_command("detect", tmp_path / "a.txt", "--json")
    assert json.loads(done.stdout)[0]["name"] == "a.txt"
    assert "does not mean that a person wrote it" in done.stderr
