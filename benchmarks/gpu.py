"""A sweep on a GPU, against one call of `generate` per temperature, on a random 1.2B model."""

import tempfile
from pathlib import Path

import torch
import transformers
from tokenizers import Tokenizer, models, pre_tokenizers

from benchmarks import sampling
from benchmarks.timing import compare, isolated

VOCABULARY = 128_256
CASES = ((16, 64), (64, 64), (16, 256))  # samples, tokens


def random_model(folder: str) -> None:
    """The shape of Llama 3.2 1B, with a made-up word for each token."""
    config = transformers.LlamaConfig(
        vocab_size=VOCABULARY,
        hidden_size=2048,
        intermediate_size=8192,
        num_hidden_layers=16,
        num_attention_heads=32,
        num_key_value_heads=8,
        tie_word_embeddings=True,
    )
    torch.manual_seed(0)
    with torch.device("cuda"):
        model = transformers.AutoModelForCausalLM.from_config(config, dtype="bfloat16")
    model.save_pretrained(folder)
    words = Tokenizer(models.WordLevel({f"w{i}": i for i in range(VOCABULARY)}, "w0"))
    words.pre_tokenizer = pre_tokenizers.Whitespace()
    transformers.PreTrainedTokenizerFast(tokenizer_object=words).save_pretrained(folder)


def main(data: Path) -> None:
    if not torch.cuda.is_available():
        return print("There is no CUDA device to time.")
    with tempfile.TemporaryDirectory() as model:
        random_model(model)
        for samples, tokens in CASES:
            rate = isolated(sampling.ours, model, samples, tokens)[0]
            peer = isolated(sampling.generate, model, samples, tokens, (0.5, 1.0, 1.5))[0]
            title = f"{torch.cuda.get_device_name()}, 21 x {samples} x {tokens}"
            compare(title, "tokens/s", rate, {"generate": peer * sampling.FREE_GREEDY_CALL})
