"""Sweeps of temperature, against each peer used in the way that suits it best.

transformers and CTranslate2 take one temperature a call. Each call above T = 0 costs them about the
same, so they are timed on a few, and T = 0 is free. OpenVINO takes the whole sweep at once.
"""

import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np

import treemelt as tm
from benchmarks.timing import compare, isolated, timed, timed_with_products
from treemelt.core.cores import usable_cores

OPENING = ("The history of the town begins with",)
QUESTIONS = (
    "What is the capital of France?",
    "Say hello.",
    "Give me three tips for sleeping better.",
    "Write a short poem about the sea.",
    "Explain how a rainbow forms.",
    "Is a whale a fish? Answer yes or no.",
)
GRID = tuple(step / 10 for step in range(21))


@dataclass(frozen=True)
class Case:
    model: str
    prompts: tuple[str, ...]
    temperatures: tuple[float, ...]
    samples: int
    tokens: int
    timed_at: tuple[float, ...]  # for the peers that take one temperature a call

    def __str__(self) -> str:
        sizes = len(self.prompts), len(self.temperatures), self.samples, self.tokens
        return f"{self.model}, {' x '.join(map(str, sizes))}"

    @property
    def free_greedy_call(self) -> float:
        return len(self.temperatures) / np.count_nonzero(self.temperatures)

    def encoded(self) -> tuple:
        """The tokenizer, and the tokens of each prompt as treemelt gives it to the model."""
        from transformers import AutoTokenizer

        tokenizer, texts = AutoTokenizer.from_pretrained(self.model), list(self.prompts)
        if tokenizer.chat_template:
            chats = [[{"role": "user", "content": text}] for text in texts]
            texts = tokenizer.apply_chat_template(chats, tokenize=False, add_generation_prompt=True)
        return tokenizer, tokenizer(texts).input_ids


CASES = (
    Case("openai-community/gpt2", OPENING, GRID, 16, 64, (0.7, 1.4)),
    Case("HuggingFaceTB/SmolLM2-135M-Instruct", QUESTIONS, (0.4, 0.7, 1.0), 8, 160, (0.7,)),
    Case("openai-community/gpt2", OPENING, GRID, 2, 256, (1.0,)),
)


def ours(case: Case) -> tuple[float, str]:
    """With traces and the store included; loading is not, for any contender."""
    sweep = case.model, case.prompts, case.temperatures, case.samples
    with tempfile.TemporaryDirectory() as folder:
        tm.sample(case.model, ["Hello"], [1], 8, max_tokens=4, out=Path(folder) / "warm")
        run, seconds, products = timed_with_products(
            lambda: tm.sample(*sweep, max_tokens=case.tokens, out=folder)
        )
        return run.samples()["token_ids"].map(len).sum() / seconds, products


def generate(case: Case) -> float:
    from transformers import AutoModelForCausalLM

    from treemelt.models.devices import choose_device, choose_dtype

    device, (tokenizer, prompts) = choose_device("auto"), case.encoded()
    model = AutoModelForCausalLM.from_pretrained(case.model, dtype=choose_dtype(None, device))
    model, end = model.to(device), tokenizer.eos_token_id
    tokenizer.pad_token_id, tokenizer.padding_side = end, "left"
    inputs = tokenizer.pad({"input_ids": prompts}, return_tensors="pt").to(device)
    pure = {"do_sample": True, "top_k": 0, "top_p": 1, "num_return_sequences": case.samples}

    def call(temperature: float, tokens: int) -> int:
        output = model.generate(
            **inputs, **pure, temperature=temperature, max_new_tokens=tokens, pad_token_id=end
        )
        ended = output[:, inputs.input_ids.shape[1] :] == end
        return int((~ended).sum() + ended.any(1).sum())

    call(1.0, 2)
    counts, seconds = timed(lambda: [call(at, case.tokens) for at in case.timed_at])
    return sum(counts) / seconds * case.free_greedy_call


def ctranslate(case: Case) -> float:
    import ctranslate2

    with tempfile.TemporaryDirectory() as folder:
        ctranslate2.converters.TransformersConverter(case.model).convert(folder, force=True)
        generator = ctranslate2.Generator(
            folder, compute_type="float32", intra_threads=usable_cores()
        )
    tokenizer, prompts = case.encoded()
    rows = [tokenizer.convert_ids_to_tokens(prompt) for prompt in prompts] * case.samples
    pure = {"sampling_topk": 0, "include_prompt_in_result": False, "return_end_token": True}

    def call(temperature: float, tokens: int) -> int:
        results = generator.generate_batch(
            rows, **pure, sampling_temperature=temperature, max_length=tokens
        )
        return sum(len(result.sequences_ids[0]) for result in results)

    call(1.0, 2)
    counts, seconds = timed(lambda: [call(at, case.tokens) for at in case.timed_at])
    return sum(counts) / seconds * case.free_greedy_call


def _exported(model: str) -> Path:
    """The exporter needs an older transformers, so `make bench` installs it apart."""
    folder = Path(sys.prefix) / "openvino" / Path(model).name
    if not folder.exists():
        exporter = Path(sys.prefix) / "optimum/bin/optimum-cli"
        options = ["--task", "text-generation-with-past", "--weight-format", "fp32"]
        subprocess.run([exporter, "export", "openvino", "-m", model, *options, folder], check=True)
    return folder


def openvino(case: Case) -> float:
    import openvino_genai as genai
    from openvino import Tensor

    scheduler = genai.SchedulerConfig()
    scheduler.cache_size, scheduler.enable_prefix_caching = 3, True  # GB
    float32 = {"INFERENCE_PRECISION_HINT": "f32", "KV_CACHE_PRECISION": "f32"}
    pipeline = genai.ContinuousBatchingPipeline(_exported(case.model), scheduler, "CPU", float32)
    prompts = [Tensor(np.array([prompt])) for prompt in case.encoded()[1]]

    def call(temperatures: tuple[float, ...], tokens: int) -> int:
        settings = [
            genai.GenerationConfig(
                do_sample=True,
                temperature=at,
                num_return_sequences=case.samples,
                max_new_tokens=tokens,
            )
            for at in temperatures
            if at
        ]
        inputs = [prompt for prompt in prompts for _ in settings]
        results = pipeline.generate(inputs, settings * len(prompts))
        return sum(len(text) for result in results for text in result.m_generation_ids)

    call((1.0,), 2)
    count, seconds = timed(lambda: call(case.temperatures, case.tokens))
    return count / seconds * case.free_greedy_call


PEERS = {"generate": generate, "CTranslate2": ctranslate, "OpenVINO GenAI": openvino}


def main(data: Path) -> None:
    for case in CASES:
        (rate, products), memory = isolated(ours, case)
        peers = {name: isolated(peer, case)[0] for name, peer in PEERS.items()}
        compare(str(case), "tokens/s", rate, peers, f"{products}; {memory:.1f} GB")
