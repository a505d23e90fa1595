"""Score the detector on the corpus's test part, on learners' essays and on memorised texts."""

import json
from pathlib import Path

import numpy as np
import pandas as pd

from training import texts
from training.detector.corpus import REWRITES, corpus
from training.detector.fit import arguments, fit, scored, with_features
from treemelt.detection.detector import Detector, held_back
from treemelt.detection.signs import Signs
from treemelt.stats.auroc import auroc, placements
from treemelt.stats.intervals import share_interval

PARAPHRASER = "HuggingFaceTB/SmolLM2-360M-Instruct"
PARAPHRASES, PARAPHRASED_WORDS = 40, 110
MEMORISED = Path(__file__).with_name("memorised.txt")  # a public-domain passage a line


def paraphrase(originals: list[str]) -> list[str]:
    import torch
    from transformers import AutoModelForCausalLM, AutoTokenizer

    tokenizer = AutoTokenizer.from_pretrained(PARAPHRASER, padding_side="left")
    model = AutoModelForCausalLM.from_pretrained(PARAPHRASER, dtype=torch.bfloat16)
    request = "{}\n\nRewrite the text above in different words, keeping every detail."
    chats = [[{"role": "user", "content": request.format(text)}] for text in originals]
    inputs = tokenizer.apply_chat_template(
        chats, add_generation_prompt=True, padding=True, return_tensors="pt"
    )
    torch.manual_seed(0)
    written = model.generate(**inputs, do_sample=True, temperature=0.8, max_new_tokens=110)
    return tokenizer.batch_decode(written[:, inputs["input_ids"].shape[1] :], True)


def paraphrased(test: pd.DataFrame, work: Path) -> pd.DataFrame:
    """Assistants' news and stories, in the words of a second model."""
    chosen = test.query("kind == 'assistant' and edit == '' and domain in ('news', 'stories')")
    chosen = chosen[chosen["text"].str.split().str.len() <= PARAPHRASED_WORDS].head(PARAPHRASES)
    cache = work / "paraphrases.json"
    if not cache.exists():
        cache.write_text(json.dumps(paraphrase(chosen["text"].tolist())))
    return chosen.assign(text=json.loads(cache.read_text()), edit="paraphrased")


def other_people(data: Path) -> pd.DataFrame:
    essays = [row["text"] for row in texts.rows(data / "detection/non-native.jsonl")]
    passages = MEMORISED.read_text(encoding="utf-8").splitlines()
    rows = [(text, "learners' essays") for text in essays]
    rows += [(text, "memorised") for text in passages]
    table = pd.DataFrame(rows, columns=["text", "domain"])
    return table.assign(document=table["text"], edit="")


def _against_people(machine: pd.DataFrame, table: pd.DataFrame) -> pd.DataFrame:
    """Places each machine text among the unedited human texts of its domain."""
    human, found = table[~table["machine"] & (table["edit"] == "")], []
    for domain, own in machine.groupby("domain"):
        like = ["web", "Wikipedia"] if domain == "replies" else [domain]
        rivals = human[human["domain"].isin(like)]
        place = placements(own["score"].to_numpy(), rivals["score"].to_numpy())
        # On this scale the domains can be pooled, with the human texts spread evenly from 0 to 1.
        even = placements(rivals["score"].to_numpy(), rivals["score"].to_numpy())
        found += [own.assign(place=place), rivals.assign(place=even, rival_of=domain)]
    return pd.concat(found)


def _line(name: str, machine: pd.DataFrame, human: pd.DataFrame) -> str:
    human = human[human["rival_of"].isin(machine["domain"])].drop_duplicates("text")
    both = pd.concat([machine, human])
    area = auroc(both["place"].to_numpy(), both["machine"].to_numpy(bool), _documents(both))
    figure = "{:.3f} ({:.3f} to {:.3f})".format(*area)
    return f"  {name}: AUROC {figure} against {len(human)}; flagged {_flagged(machine)}"


def _documents(table: pd.DataFrame) -> np.ndarray:
    return table["document"].to_numpy(str)


def _flagged(table: pd.DataFrame) -> str:
    flagged = table["flagged"].to_numpy(bool)
    # A few long works supply all the classics, so there the passages count as the trials.
    cluster = None if set(table["domain"]) == {"classics"} else _documents(table)
    share = "{:.1%} ({:.1%} to {:.1%})".format(*share_interval(flagged, cluster))
    return f"{flagged.sum()} of {len(table)}, {share}"


def report_machines(placed: pd.DataFrame) -> None:
    human, machine = placed[~placed["machine"]], placed[placed["machine"]]
    plain, assistants = machine[machine["edit"] == ""], machine[machine["kind"] == "assistant"]
    groups = {
        "all assistants' texts": assistants,
        "written from a prompt": assistants[
            (assistants["edit"] == "") & (assistants["domain"] != REWRITES)
        ],
        "edited by rule": assistants[~assistants["edit"].isin(["", "paraphrased"])],
        **dict(list(assistants[assistants["edit"] != ""].groupby("edit"))),
        **dict(list(plain.groupby("kind"))),
        **{", ".join(key): own for key, own in plain.groupby(["kind", "domain"])},
    }
    for name, own in groups.items():
        print(_line(name, own, human))


def report_people(table: pd.DataFrame) -> None:
    plain = table[table["edit"] == ""]
    groups = {"all": plain, "edited": table[table["edit"] != ""]}
    for name, own in [*groups.items(), *plain.groupby("domain")]:
        if len(own):
            print(f"  {name}: flagged {_flagged(own)}")


def main() -> None:
    given, shipped = arguments(__doc__), Detector.load()

    def judged(signs: Signs, table: pd.DataFrame) -> pd.DataFrame:
        table = scored(signs, table)
        score = held_back(table["score"], table["doubtful"], shipped.threshold)
        return table.assign(score=score, flagged=score > shipped.threshold)

    table = corpus(given.data)
    table = pd.concat([table, paraphrased(table[table["test"]], given.work)], ignore_index=True)
    table = with_features(table, given.work)
    development, test = table[~table["test"]], table[table["test"]]
    print("Texts without a verdict:", test["declined"].value_counts().drop("").to_dict())

    print("The shipped detector, on unseen documents")
    found = judged(shipped.signs, test)
    report_machines(_against_people(found[found["machine"]], found))
    report_people(found[~found["machine"]])
    report_people(judged(shipped.signs, with_features(other_people(given.data), given.work)))

    print("Fitted without the text's domain and, for a machine text, without its family")
    people, placed = [], []
    for fold, own in test.groupby("fold"):
        rest = development[development["fold"] != fold]
        people.append(judged(fit(rest), own[~own["machine"]]))
        for family in own.loc[own["machine"], "family"].unique():
            found = judged(fit(rest[rest["family"] != family]), own)
            if (found["family"] == family).any():
                placed.append(_against_people(found[found["family"] == family], found))
    report_machines(pd.concat(placed))
    report_people(pd.concat(people))


if __name__ == "__main__":
    main()
