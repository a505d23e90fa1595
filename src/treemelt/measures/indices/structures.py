"""What the indices count in a sentence: mostly the matches of a pattern.

The patterns use constituents and Penn tags alone, so any constituency parser's trees will do.
"""

from collections.abc import Callable
from functools import cache, cached_property

import numpy as np
import pandas as pd

from treemelt.trees.forest import Forest
from treemelt.trees.search.matching import find
from treemelt.trees.search.pattern import parse_pattern


def _any_case(words: str) -> str:
    """A description of these words in lower case, capitalised or in capitals."""
    forms = (form for word in words.split() for form in (word, word.capitalize(), word.upper()))
    return "|".join(f'"{form}"' for form in forms)


_VERB = "VB|VBD|VBG|VBN|VBP|VBZ"
_TENSED = "MD|VBD|VBP|VBZ"
_NOUN = "NN|NNS|NNP|NNPS"
_ADJECTIVE = "JJ|JJR|JJS"
_ADVERB = "RB|RBR|RBS"
_THAT = _any_case("that")
_BE = _any_case("be am is are was were been being 'm 're ’m ’re")
_WH_PRONOUN = _any_case("who whom whose which")
_FIRST_PERSON = _any_case("i me my mine myself we us our ours ourselves")
_CONTRACTED = _any_case("n't 's 'm 're 've 'll 'd n’t ’s ’m ’re ’ve ’ll ’d")
_NOT = _any_case("not n't n’t")
_DOWNTONER = _any_case(
    "almost barely hardly merely mildly nearly only partially partly practically scarcely "
    "slightly somewhat"
)
_NOMINALISED = r"/(?i)\w\w(?:tions?|ments?|ness|nesses|ity|ities)$/"

# A verb phrase that only joins other verb phrases, and a clause that only joins other clauses.
_JOINING_VP = f"VP !< {_VERB}|MD|TO"
_JOINING_S = f"S|SQ|SBARQ|SINV|FRAG|UCP|X !< VP|{_TENSED}"
_IS_FINITE = f"<+({_JOINING_VP}) (VP < {_TENSED}) | < {_TENSED}"
_IS_INDEPENDENT = f">+({_JOINING_S}) ROOT"
_IS_IMPERATIVE = f"{_IS_INDEPENDENT} <+({_JOINING_VP}) (VP < VB)"
_CLAUSE = f"S|SQ|SINV [{_IS_FINITE} | {_IS_IMPERATIVE}]"
_DEPENDENT_CLAUSE = f"S|SQ|SINV [{_IS_FINITE}] >+({_JOINING_S}) SBAR"

# Cooper's three kinds of complex nominal.
_MODIFIED_NOUN = f"NP !> NP [<< {_ADJECTIVE}|POS|PP|S|VBG | < (NP $++ NP !$ CC|CONJP)]"
_NOMINAL_CLAUSE = f"SBAR [> VP | $+ VP] [<, S|WHNP | <, (IN|DT < {_any_case('that for whether')})]"
_VERBAL_SUBJECT = "S $+ VP < (VP < VBG|TO)"

_PASSIVE = f"VBN > (VP >+({_JOINING_VP}) (VP|SQ|SINV < ({_VERB} < {_BE})))"
_BY_PHRASE = f"(PP <, (IN < {_any_case('by')}))"
# Unlike a subject or an object, an adverbial stands outside the clause's core, or after a comma.
_IS_ADVERBIAL = '[> S|SINV [$++ NP | $-- VP] | > VP $- ","]'
_BETWEEN_LIKE_WORDS = " | ".join(
    f", {kind} . {kind}" for kind in (_NOUN, _ADJECTIVE, _ADVERB, _VERB)
)

PATTERNS = {
    "word": r"/[^\W_]/ !< __",
    # The units of Lu (2010).
    "clause": _CLAUSE,
    "t_unit": f"({_CLAUSE}) {_IS_INDEPENDENT}",
    "dependent_clause": _DEPENDENT_CLAUSE,
    "complex_t_unit": f"({_CLAUSE}) {_IS_INDEPENDENT} << ({_DEPENDENT_CLAUSE})",
    "coordinate_phrase": "NP|VP|ADJP|ADVP < CC",
    "complex_nominal": f"({_MODIFIED_NOUN}) | ({_NOMINAL_CLAUSE}) | ({_VERBAL_SUBJECT})",
    "verb_phrase": f"(VP > S|SQ|SINV) | (SQ|SINV < {_TENSED} !< VP)",
    # Features of Biber (1988).
    "nominalisation": f"NN|NNS < {_NOMINALISED}",
    "other_noun": f"(NN|NNS !< {_NOMINALISED}) | NNP|NNPS",
    "attributive_adjective": f"{_ADJECTIVE} [$++ {_NOUN} | >+(ADJP) (ADJP $++ {_NOUN})]",
    "preposition": "IN|TO > PP|WHPP",
    "adverb": f"{_ADVERB} !< {_NOT}",
    "present_participial_clause": f"S !< NP <+({_JOINING_VP}) (VP < VBG) {_IS_ADVERBIAL}",
    "past_participial_clause": f"S !< NP <+({_JOINING_VP}) (VP < VBN) {_IS_ADVERBIAL}",
    "present_participial_modifier": "VP > NP $-- NP <<# VBG",
    "past_participial_modifier": "VP > NP $-- NP <<# VBN",
    "agentless_passive": f"{_PASSIVE} !$++ {_BY_PHRASE}",
    "by_passive": f"{_PASSIVE} $++ {_BY_PHRASE}",
    "that_complement": f"SBAR >+(SBAR < CC) VP|ADJP <, (IN|DT < {_THAT})",
    "that_subject_relative": f"SBAR > NP <<<1 {_THAT} < (S < VP !< NP|S)",
    "wh_relative": f"SBAR > NP < (WHNP|WHPP << {_WH_PRONOUN})",
    "infinitive": "VP < TO < VP",
    "phrasal_coordination": f"CC [{_BETWEEN_LIKE_WORDS}]",
    "clausal_coordination": "CC > S|SQ|SINV|SBARQ",
    "main_verb_be": f"{_VERB} [< {_BE} | < 's|’s] $++ NP|ADJP|PP !$++ VP",
    "past_tense": "VBD",
    "first_person": f"PRP|PRP$ < {_FIRST_PERSON}",
    "contraction": f"!POS < {_CONTRACTED}",
    "negation": f"RB < {_NOT}",
    "downtoner": f"RB < {_DOWNTONER}",
}
_parsed = cache(parse_pattern)


class StructureCounts:
    """Counts for each sentence of a forest, made as they are asked for. Shape: (trees,)."""

    def __init__(self, forest: Forest) -> None:
        self._index = forest.node_index
        self._counts: dict[str, np.ndarray] = {}
        self._nodes: dict[str, np.ndarray] = {}

    def __getitem__(self, name: str) -> np.ndarray:
        if name not in self._counts:
            others: dict[str, Callable[[], np.ndarray]] = {
                "sentence": lambda: self["word"] > 0,
                "letter": self._letters,
                "yngve": self._yngve,
                "frazier": self._frazier,
            }
            self._counts[name] = others[name]() if name in others else self._matches(name)
        return self._counts[name]

    def nodes(self, name: str) -> np.ndarray:
        """The matches of one of `PATTERNS`, as numbers in the forest's `node_index`."""
        if name not in self._nodes:
            self._nodes[name] = find(self._index, _parsed(PATTERNS[name])).nodes
        return self._nodes[name]

    def _matches(self, name: str) -> np.ndarray:
        counts = np.bincount(self._index.tree[self.nodes(name)], minlength=self._index.tree_count)
        if name in ("clause", "t_unit"):
            # A fragment that its writer set off as a sentence is one clause and one T-unit.
            return np.asarray(np.maximum(counts, self["sentence"]))
        if name == "complex_t_unit":
            # A dependent clause may hang on a fragment, or outside the clauses that it modifies.
            return np.asarray(np.maximum(counts, self["dependent_clause"] > 0))
        return counts

    @cached_property
    def _words_below(self) -> np.ndarray:
        """(nodes,) it is 0 for punctuation."""
        before = np.bincount(self.nodes("word") + 1, minlength=self._index.count + 1).cumsum()
        return np.asarray(before[self._index.end] - before[:-1])

    def _by_tree(self, nodes: np.ndarray, values: np.ndarray) -> np.ndarray:
        return np.bincount(self._index.tree[nodes], values, self._index.tree_count)

    def _letters(self) -> np.ndarray:
        lengths = np.fromiter(map(len, self._index.label(self.nodes("word"))), int)
        return self._by_tree(self.nodes("word"), lengths)

    def _yngve(self) -> np.ndarray:
        """A word's depth is the number of right sisters of all the nodes on its path to the top."""
        nodes = np.flatnonzero((self._words_below > 0) & (self._index.parent >= 0))
        families = pd.Series(nodes).groupby(self._index.parent[nodes], sort=False)
        right_sisters = families.cumcount(ascending=False).to_numpy()
        return self._by_tree(nodes, right_sisters * self._words_below[nodes])

    def _frazier(self) -> np.ndarray:
        """A word scores 1 for each phrase that it opens, and 1.5 for each sentence node.

        Every phrase is opened by exactly one word, so the total is a count of phrases.
        """
        phrases = find(self._index, _parsed("__ < (__ < __)")).nodes
        phrases = phrases[self._words_below[phrases] > 0]
        sentences = find(self._index, _parsed("S|SQ|SINV|SBAR|SBARQ")).nodes
        return self._by_tree(phrases, 1 + np.isin(phrases, sentences) / 2)
