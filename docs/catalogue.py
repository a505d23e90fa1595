"""Prints docs/measures.md from the measures themselves. `make docs` writes it."""

from treemelt.measures.catalogue import BUILT_IN

INTRODUCTION = """# Measures

Generated from the code by `make docs`. [Methods](methods.md) says how values become curves, and
[the Python page](python.md#a-measure-of-your-own) how to add one.

A measure is per `text`, per `sentence`, or per `set`: a value for each text of a pair of
replicates, cut to a length that nine in ten of the prompt's texts reach, and at most 50 words.
`traces` come with local sampling or `--scorer`. `embeddings` and `sentiment` read the first 128
tokens of a text. `phrases` are the constituency trees of English, so a measure that needs them is
missing on [dependency trees](languages.md#what-dependency-trees-show). The measures from
`mean_sentence_length` on are the standard indices.

| Name | Per | Unit | Needs | What it is |
|---|---|---|---|---|
"""


def catalogue() -> str:
    return INTRODUCTION + "".join(
        f"| `{m.name}` | {m.per} | {m.unit} | {', '.join(sorted(m.needs))} | {m.caption} |\n"
        for m in BUILT_IN.values()
    )


if __name__ == "__main__":
    print(catalogue(), end="")
