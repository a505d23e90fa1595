"""A pretrained encoder under heads for spans, tags, dependencies and word order."""

import torch
from torch import Tensor, nn
from transformers import AutoModel

from treemelt.parsing.pieces import SHAPES

WIDTH, SPAN_WIDTH, ARC_WIDTH, RELATION_WIDTH = 384, 192, 192, 96


class Heads(nn.Module):
    """Logits from piece vectors. Leading batch dimensions are optional."""

    def __init__(self, hidden: int, labels: dict[str, list[str]]) -> None:
        super().__init__()
        self.word = nn.Sequential(nn.Linear(2 * hidden, WIDTH), nn.GELU(), nn.LayerNorm(WIDTH))
        self.tags = nn.Linear(WIDTH, len(labels["tags"]))
        self.classes = nn.Linear(WIDTH, len(labels["classes"]))
        self.misplaced = nn.Linear(WIDTH, 1)
        self.fence = nn.Linear(2 * hidden, 4 * SPAN_WIDTH)
        self.chains = nn.Linear(SPAN_WIDTH, len(labels["chains"]))
        self.arc = nn.Linear(WIDTH, 2 * ARC_WIDTH + 2 * RELATION_WIDTH)
        self.relations = nn.Linear(RELATION_WIDTH, len(labels["relations"]))
        with torch.no_grad():
            self.chains.bias[0] = 6.0  # nearly every span has no bracket

    def forward(self, first: Tensor, last: Tensor, starts: Tensor, ends: Tensor) -> dict:
        """first, last: (..., words + 2, hidden), each word's outer pieces; starts, ends: spans."""
        word = self.word(torch.cat([first, last], -1))[..., :-1, :]  # the start marker is the root
        # A fence is the gap between two words.
        fence = self.fence(torch.cat([last[..., :-1, :], first[..., 1:, :]], -1))
        opens, closes, open_gate, close_gate = fence.split(SPAN_WIDTH, -1)
        span = opens.index_select(-2, starts) + closes.index_select(-2, ends)
        span = span + open_gate.index_select(-2, starts) * close_gate.index_select(-2, ends)
        dependent, head, as_dependent, as_head = self.arc(word).split(
            [ARC_WIDTH, ARC_WIDTH, RELATION_WIDTH, RELATION_WIDTH], -1
        )
        word = word[..., 1:, :]
        return {
            "chains": self.chains(span.relu()),
            "tags": self.tags(word),
            "classes": self.classes(word),
            "misplaced": self.misplaced(word)[..., 0],
            "heads": dependent[..., 1:, :] @ head.transpose(-1, -2) / ARC_WIDTH**0.5,
            "as_dependent": as_dependent[..., 1:, :],
            "as_head": as_head,
        }

    def relate(self, as_dependent: Tensor, as_head: Tensor) -> Tensor:
        return self.relations((as_dependent + as_head).relu())


class Network(nn.Module):
    def __init__(
        self, encoder: str, layers: int, labels: dict[str, list[str]], dropout: float = 0.0
    ) -> None:
        super().__init__()
        self.spec = {"encoder": encoder, "layers": layers, "labels": labels}
        self.encoder = AutoModel.from_pretrained(
            encoder,
            num_hidden_layers=layers,
            add_pooling_layer=False,
            attn_implementation="eager",  # the fused kernel is slow backwards on a CPU
            hidden_dropout_prob=dropout,
            attention_probs_dropout_prob=0.0,
        )
        # Frozen, so that words absent from the treebanks stay in line with the rest.
        self.encoder.get_input_embeddings().requires_grad_(False)
        hidden = self.encoder.config.hidden_size
        self.shapes = nn.Embedding.from_pretrained(torch.zeros(len(SHAPES), hidden), freeze=False)
        self.heads = Heads(hidden, labels)

    def forward(self, batch: dict[str, Tensor]) -> dict[str, Tensor]:
        embedded = self.encoder.get_input_embeddings()(batch["ids"]) + self.shapes(batch["shapes"])
        pieces = self.encoder(inputs_embeds=embedded, attention_mask=batch["mask"])[0]
        rows = torch.arange(len(pieces))[:, None]
        fences = batch["first"].shape[1] - 1
        logits = self.heads(
            pieces[rows, batch["first"]],
            pieces[rows, batch["last"]],
            *torch.triu_indices(fences, fences, 1),
        )
        padding = torch.arange(fences) > batch["length"][:, None, None]
        return logits | {"heads": logits["heads"].masked_fill(padding, -1e4)}

    def relations(self, logits: dict[str, Tensor], heads: Tensor) -> Tensor:
        """Logits of each word's relation to the given head."""
        rows = torch.arange(len(heads))[:, None]
        return self.heads.relate(logits["as_dependent"], logits["as_head"][rows, heads])
