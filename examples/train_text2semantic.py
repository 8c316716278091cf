"""Train a tiny text-to-semantic transformer on a prepared GPT-SoVITS folder, on the CPU.

    voxprep demo
    python examples/train_text2semantic.py voxprep-demo

The model reads a clip's phones and predicts its semantic tokens one by one. On the demo's few clips it
only learns them by heart: the point is to show the dataset and the sampler in a training loop.
"""

from __future__ import annotations

import argparse
import statistics
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import torch
from torch import nn
from torch.utils.data import DataLoader

from voxprep.data import DatasetError, Text2SemanticDataset, TokenBudgetSampler

PHONES = 732
END = 1024  # The dataset pads with this token, so it also marks where a clip ends.
START = 1025
WIDTH = 64


class TinyModel(nn.Module):
    def __init__(self, bert_width: int, longest: int) -> None:
        super().__init__()
        self.phones = nn.Embedding(PHONES, WIDTH)
        self.bert = nn.Linear(bert_width, WIDTH)
        self.tokens = nn.Embedding(START + 1, WIDTH)
        self.positions = nn.Embedding(longest + 1, WIDTH)
        layer = nn.TransformerDecoderLayer(WIDTH, 2, 2 * WIDTH, dropout=0, batch_first=True)
        self.decoder = nn.TransformerDecoder(layer, num_layers=2)
        self.head = nn.Linear(WIDTH, END + 1)

    def forward(self, batch: dict[str, Any]) -> torch.Tensor:
        """The mean cross-entropy of each token, and of the end, given the text and the tokens before."""
        inputs = nn.functional.pad(batch["semantic_ids"], (1, 0), value=START)
        targets = nn.functional.pad(batch["semantic_ids"], (0, 1), value=END)
        text = self.phones(batch["phoneme_ids"]) + self.bert(batch["bert_feature"].transpose(1, 2))
        text_steps, steps = torch.arange(text.shape[1]), torch.arange(inputs.shape[1])
        hidden = self.decoder(
            self.tokens(inputs) + self.positions(steps),
            text + self.positions(text_steps),
            tgt_mask=steps > steps[:, None],
            memory_key_padding_mask=text_steps >= batch["phoneme_ids_len"][:, None],
        )
        real = steps <= batch["semantic_ids_len"][:, None]
        return nn.functional.cross_entropy(self.head(hidden[real]), targets[real])


def train(dataset: Text2SemanticDataset, epochs: int) -> Iterator[float]:
    """Train a new model, and yield each epoch's mean loss."""
    torch.manual_seed(0)
    longest = int(dataset.lengths.sum(axis=1).max())
    sampler = TokenBudgetSampler(dataset, max_tokens=4 * longest)
    loader = DataLoader(dataset, batch_sampler=sampler, collate_fn=dataset.collate)
    model = TinyModel(dataset.bert_width, longest)
    optimiser = torch.optim.AdamW(model.parameters(), lr=3e-3)
    for epoch in range(epochs):
        sampler.set_epoch(epoch)
        losses = []
        for batch in loader:
            loss = model(batch)
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
            losses.append(loss.item())
        yield statistics.mean(losses)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path, nargs="?", default=Path("voxprep-demo"))
    parser.add_argument("--epochs", type=int, default=5)
    options = parser.parse_args()
    folder = options.folder
    try:
        dataset = Text2SemanticDataset(folder / "2-name2text.txt", folder / "6-name2semantic.tsv")
    except (FileNotFoundError, DatasetError) as error:
        raise SystemExit(f"{error}\n`voxprep demo` makes a folder to try this on.") from None
    print(f"{len(dataset)} items from {len(set(dataset.item_names))} clips")
    for epoch, loss in enumerate(train(dataset, options.epochs), start=1):
        print(f"epoch {epoch}: loss {loss:.3f}", flush=True)


if __name__ == "__main__":
    main()
