"""A reasoning model's thoughts, kept apart from its answer."""

_OPEN, _CLOSE = "<think>", "</think>"


def split_reasoning(reply: str, rendered_prompt: str | None = "") -> tuple[str | None, str]:
    """The reasoning, if any, and the answer, which is always the end of `reply`.

    Some chat templates open the thought in the prompt, which is None where it is unknown. A reply
    cut off mid-thought has no answer.
    """
    opened = (
        _CLOSE in reply if rendered_prompt is None else rendered_prompt.rstrip().endswith(_OPEN)
    )
    if not (opened or reply.lstrip().startswith(_OPEN)):
        return None, reply
    thought, _, answer = reply.partition(_CLOSE)
    return thought.strip().removeprefix(_OPEN).strip(), answer.lstrip()
