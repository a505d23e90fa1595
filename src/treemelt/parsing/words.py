"""A sentence into words, cut as the English treebanks cut them."""

import regex

_CLITIC = r"(?:n['’]t|['’](?:s|m|d|re|ve|ll))(?!\w)"
_PREFIX = "e|co|re|de|un|ex|non|pre|mid|anti|semi|post|multi|inter"
# Repeats are bounded wherever a failed attempt could be made again from the next character.
_WORD = regex.compile(
    rf"""
      [a-z]+(?=[ ,])(?<!cannot|gonna|wanna|gotta)                  # most words, quickly
    | (?:https?://|www\.|(?:[\w-]{{1,63}}\.){{1,4}}(?:com|org|net|edu|gov|io)\b)
      (?:(?:[^\s()<>\[\]"“”]|\([^\s()]{{0,80}}\)){{0,2000}}(?:[\w/=]|\([^\s()]{{0,80}}\)))?
    | \w[\w.+-]{{0,63}}@[\w-]{{1,63}}(?:\.[\w-]{{1,63}})+                # e-mail
    | (?<!\S)[:;]-?[()DP](?!\w)                                    # emoticon
    | (?:Ph|\p{{L}})(?:\.\p{{L}})+\.(?!\w)                             # U.S., e.g.
    | (?:Mrs?|Ms|Dr|Prof|St|Mt|Jr|Sr|Inc|Corp|Co|Ltd|Bros|Gen|Gov|Sen|Rep|Rev|Col|Capt|Lt|Sgt|Fig
        |Vol|Jan|Feb|Aug|Sept?|Oct|Nov|Dec|etc|vs|cf|al|pp|viz|approx|\p{{Lu}}|[pv])\.(?![\w.])
    | No\.(?=\ \d)
    | \d+(?:[.,:/]\d+)+(?:s|th)?                                   # 1,000.5, 3:45, 1/2
    | (?i:can(?=not\b)|gon(?=na\b)|wan(?=na\b)|got(?=ta\b))
    | (?i:{_CLITIC})
    | (?i:(?:(?:{_PREFIX})-(?=\p{{L}}))?
         (?:(?!{_CLITIC})(?:[^\W_]|(?<=\w)(?:[_'’]|\p{{Cf}}+)(?=[^\W_])))+
         (?:&\p{{L}}\b)?)
    | [!?]+ | (?P<mark>[-.*=_`'\#~])(?P=mark)+
    | (?=\p{{Emoji}})\X | \S\p{{M}}*
    """,
    regex.VERBOSE,
)
_CLOSERS = set("\"'”’)]")


def word_spans(sentence: str) -> list[tuple[int, int]]:
    """Character offsets of the words. Every character but white space is in exactly one."""
    spans = [match.span() for match in _WORD.finditer(sentence)]
    last = len(spans) - 1
    while last > 0 and sentence[slice(*spans[last])] in _CLOSERS:
        last -= 1
    if spans:  # an abbreviation gives up its full stop to end the sentence
        start, end = spans[last]
        if end - start > 1 and sentence[end - 1] == "." and sentence[end - 2].isalpha():
            spans[last : last + 1] = [(start, end - 1), (end - 1, end)]
    return spans
