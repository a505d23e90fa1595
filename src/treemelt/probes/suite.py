"""A small suite of minimal pairs, written for treemelt. Each line is `[good|bad]` in a sentence."""

import re

import pandas as pd

_SUITE = {
    "agreement": """
        The keys to the cabinet [are|is] on the shelf.
        The farmer who owns those fields [sells|sell] honey.
        Several ships in the harbour [were|was] damaged.
        Each of the lamps [needs|need] a new bulb.
        There [are|is] three reasons for the delay.
        My neighbour's children [walk|walks] to school.
        She bought [these|this] apples at the market.
        The report that the lawyers wrote [has|have] many errors.""",
    "pronouns": """
        The boys blamed [themselves|himself] for the mess.
        My aunt poured [herself|themselves] some tea.
        We taught [ourselves|himself] to sail.
        The teacher thanked [them|they] for the flowers.
        [She|Her] painted the fence last spring.
        The machine switches [itself|herself] off at night.
        Please send the parcel to [us|we] by Friday.
        I found [myself|yourself] alone in the hall.""",
    "verb forms": """
        He has [written|wrote] to the bank twice.
        The window was [broken|broke] by the storm.
        They did not [know|knew] the way home.
        She is good at [mending|mend] nets.
        We must [leave|leaving] before dark.
        The children [went|goed] to the beach.
        I look forward to [meeting|meet] your family.
        The doctor made him [wait|waited] outside.""",
    "word order": """
        She adopted a [small dog|dog small] last year.
        I wonder where [the station is|is the station].
        He has [never seen|seen never] the ocean.
        What [did you|you did] buy at the shop?
        They put [it on|on it] the table and left.
        [The letter arrived|Letter the arrived] this morning.
        The water was [too cold|cold too] for swimming.
        We gave [the book to|to the book] our cousin.""",
    "world knowledge": """
        The capital of Japan is [Tokyo|Madrid].
        Bees make [honey|milk] from nectar.
        A week has [seven|nine] days.
        Water turns to ice when it is very [cold|hot].
        The Earth goes around the [Sun|Moon] once a year.
        He cut the bread with a [knife|pillow].
        Fish breathe through their [gills|wings].
        Hamlet was written by [Shakespeare|Dickens].""",
}
_CHOICE = re.compile(r"\[(.*)\|(.*)\]")


def built_in_pairs() -> pd.DataFrame:
    rows = [
        (_CHOICE.sub(r"\1", line.strip()), _CHOICE.sub(r"\2", line.strip()), group)
        for group, lines in _SUITE.items()
        for line in lines.strip().splitlines()
    ]
    return pd.DataFrame(rows, columns=["good", "bad", "group"])
