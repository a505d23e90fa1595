"""Careless or evasive edits to a text, made by rule."""

import random
import re

SHARE = 0.1  # of the words are changed


def misspell(words: list[str], rng: random.Random) -> list[str]:
    """Drops, doubles or swaps a letter."""

    def slip(word: str) -> str:
        at = rng.randrange(1, len(word) - 1)
        start, one, other, end = word[:at], word[at], word[at + 1], word[at + 2 :]
        return start + rng.choice([other, one + one + other, other + one]) + end

    return [slip(word) if len(word) > 2 and rng.random() < SHARE else word for word in words]


def garble(words: list[str], rng: random.Random) -> list[str]:
    """Drops a word, swaps it with the one before, or replaces it with another of the text."""
    edited: list[str] = []
    for word in words:
        action = rng.choice(["drop", "swap", "replace"]) if rng.random() < SHARE else "keep"
        if action == "swap":
            edited.insert(-1, word)
        elif action == "replace":
            edited.append(rng.choice(words))
        elif action == "keep":
            edited.append(word)
    return edited


def shuffle(words: list[str], rng: random.Random) -> list[str]:
    """Puts the sentences in another order."""
    parts = sentences(" ".join(words))
    return " ".join(rng.sample(parts, len(parts))).split()


def sentences(text: str) -> list[str]:
    return re.split(r"(?<=[.!?])\s+(?=[\"“]?[A-Z])", text)


EDITS = {"misspelt": misspell, "garbled": garble, "shuffled": shuffle}
