"""Chat replies in any number, and the logs that tools would write of them."""

import random
from collections import defaultdict
from pathlib import Path

import pandas as pd

from benchmarks.inputs import write_rows
from training import texts


def chat_replies(data: Path, count: int) -> list[dict]:
    """Distinct replies, each the first half of a real one and the second half of another.

    The two are by one model, at one temperature and in one language. Exam answers keep their
    temperature and get a prompt of their own, as in a service's log; the others have no prompt.
    """
    answers = sorted((data / "texts/temperatures").glob("*.jsonl.gz"))
    real = [
        row
        for path in (*answers, data / "languages/confusion.jsonl.gz")
        for row in texts.rows(path)
    ]
    alike = defaultdict(list)

    def kind(row: dict) -> tuple:
        return row["model"], row.get("temperature"), row.get("language")

    def middle(text: str) -> int:
        """The start of a word, or in a script without spaces, of a character."""
        return text.find(" ", len(text) // 2) + 1 or len(text) // 2

    for row in real:
        alike[kind(row)].append(row["text"])
    rng, made = random.Random(0), {}
    while len(made) < count:
        row = rng.choice(real)
        first, second = row["text"], rng.choice(alike[kind(row)])
        text = first[: middle(first)] + second[middle(second) :]
        prompt = f"Question {len(made)}. {row['prompt']}" if "prompt" in row else None
        temperature = row.get("temperature", 0.3)
        made.setdefault(text, {"text": text, "prompt": prompt, "temperature": temperature})
    return list(made.values())


def _turns(row: dict) -> list[dict]:
    asked = {"role": "user", "content": row["prompt"] or "Tell me something."}
    return [asked, {"role": "assistant", "content": row["text"]}]


def _openai(number: int, row: dict) -> dict:
    asked, reply = _turns(row)
    choice = {"message": reply, "finish_reason": "stop"}
    return {
        "request": {"messages": [asked], "temperature": row["temperature"]},
        "response": {"id": number, "object": "chat.completion", "model": "m", "choices": [choice]},
    }


def _harness(number: int, row: dict) -> dict:
    options = {"do_sample": True, "temperature": row["temperature"]}
    return {
        "doc_id": number,
        "doc": {},
        "target": "C",
        "arguments": {"gen_args_0": {"arg_0": _turns(row)[0]["content"], "arg_1": options}},
        "resps": [[row["text"]]],
        "filtered_resps": [row["text"]],
        "filter": "none",
        "metrics": ["exact_match"],
        "exact_match": 0.0,
    }


def _inspect(number: int, row: dict) -> dict:
    asked, reply = _turns(row)
    return {
        "id": number,
        "epoch": 1,
        "input": asked["content"],
        "target": "C",
        "messages": [asked, reply],
        "output": {"model": "m", "choices": [{"message": reply, "stop_reason": "stop"}]},
    }


def _promptfoo(row: dict) -> dict:
    return {
        "provider": {"id": "openai:m"},
        "prompt": {"raw": _turns(row)[0]["content"]},
        "promptIdx": 0,
        "response": {"output": row["text"], "finishReason": "stop"},
        "success": True,
    }


def _answers(data: Path, model: str, scale: int) -> list[dict]:
    """At least 25, or `giveaways` would have too few."""
    rows = texts.rows(data / f"texts/temperatures/{model}.jsonl.gz")
    random.Random(0).shuffle(rows)
    return rows[: max(10 * scale, 25)]


def write(data: Path, folder: Path, scale: int) -> None:
    """At scale 1: 100 replies in each format, 100 solutions to grade, and 25 answers a model."""
    rows = chat_replies(data, 100 * scale)
    numbered = list(enumerate(rows))
    inspect = {"eval": {"task": "t", "model": "m"}, "samples": [_inspect(*n) for n in numbered]}
    solutions = texts.rows(data / "tasks/gsm8k-solutions.jsonl.gz")
    files = {
        "replies.jsonl": rows,
        "openai.jsonl": [_openai(*one) for one in numbered],
        "chats.jsonl": [{"messages": _turns(row)} for row in rows],
        "samples_task.jsonl": [_harness(*one) for one in numbered],
        "inspect.json": [inspect],
        "promptfoo.json": [{"results": {"version": 3, "results": list(map(_promptfoo, rows))}}],
        "solutions.jsonl": [
            solutions[n % len(solutions)]
            | {"text": f"{n}. {solutions[n % len(solutions)]['text']}"}
            for n in range(len(rows))
        ],
        "two.jsonl": [*_answers(data, "gpt-4", scale), *_answers(data, "llama-2-70b-chat", scale)],
    }
    for name, own in files.items():
        write_rows(folder / name, own)
    pd.DataFrame(rows).to_csv(folder / "replies.csv", index=False)
