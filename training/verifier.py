"""Fit the network that compares an aligned mesh with a region's predicted surface."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from training import descent, shards
from training.layers import Conv, Residual, export
from training.trials import DIFFERENT, SAME, SUBFOLDER, Scene

_BATCH = 8


class Verifier(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.seen = nn.Sequential(Conv(9, 24, 4, 2), Conv(24, 24, bent=False))
        self.drawn = Conv(6, 24, 4, 2, bent=False)
        self.fine = nn.Sequential(Conv(48, 48, 2, 2), Residual(48, 1, 1))
        self.coarse = nn.Sequential(Conv(48, 64, 2, 2), Residual(64, 1, 1), Residual(64, 2, 1))
        self.back = Conv(64, 16, 1)
        self.place = nn.Sequential(Conv(64, 16, 1), nn.Conv2d(16, 1, 1))
        self.whole = nn.Sequential(nn.Linear(130, 64), nn.ReLU(), nn.Linear(64, 2))

    def forward(self, seen: Tensor, drawn: Tensor) -> tuple[Tensor, Tensor]:
        """`seen` has a row for each of `drawn`, or one for all."""
        return self.compared(self.seen(seen), drawn)

    def compared(self, seen: Tensor, drawn: Tensor) -> tuple[Tensor, Tensor]:
        own = self.drawn(drawn)
        fine = self.fine(torch.cat([(seen + own).relu(), (seen * own).clamp(-4, 4)], dim=1))
        coarse = self.coarse(fine)
        differs = self.place(
            torch.cat([fine, functional.interpolate(self.back(coarse), scale_factor=2.0)], dim=1)
        )
        pooled = [f(x, dim=(2, 3)) for x in (coarse, differs) for f in (torch.mean, torch.amax)]
        return 3 * self.whole(torch.cat(pooled, dim=1)), differs


def losses(verdicts: Tensor, logits: Tensor, differs: Tensor, shows_part: Tensor) -> Tensor:
    """`differs` is (photos, meshes, rows, columns). If a photo shows a part, its mesh is first."""
    scores, agrees = verdicts.reshape(*differs.shape[:2], 2).unbind(dim=2)
    pixels = differs.sum(dim=(2, 3))
    same = (np.log(DIFFERENT) - pixels.clamp(SAME, DIFFERENT).log()) / np.log(DIFFERENT / SAME)
    cross_entropy = functional.binary_cross_entropy_with_logits
    return torch.stack(
        [
            # Meshes that look the same count as rivals, which teaches it not to choose among them.
            -(scores.log_softmax(dim=1)[:, 0] * shows_part).mean(),
            2 * cross_entropy(agrees, same),
            6 * cross_entropy(logits.reshape(differs.shape), (differs / 3).clamp(0, 1)),
        ]
    )


def trial(shard: shards.Arrays, row: int) -> list[np.ndarray]:
    maps = [np.array(shard[name][row]) for name in ("seen", "drawn", "differs")]
    return [*maps, shard["scene"][row] == Scene.PART]


def turned(trial: list[np.ndarray], rng: np.random.Generator) -> list[np.ndarray]:
    """In one of the eight ways that a square can lie."""
    seen, drawn, differs, shows_part = trial
    if rng.random() < 0.5:
        seen, drawn, differs = (each.swapaxes(-1, -2) for each in (seen, drawn, differs))
        for each in seen, drawn:
            each[..., 1:3, :, :] = each[..., [2, 1], :, :]
    for axis in (-1, -2):
        if rng.random() < 0.5:
            seen, drawn, differs = (np.flip(each, axis) for each in (seen, drawn, differs))
            for each in seen, drawn:
                each[..., -axis, :, :] *= -1
    return [seen, drawn, differs, shows_part]


def batch(trials: list[list[np.ndarray]]) -> list[Tensor]:
    seen, drawn, *labels = (torch.from_numpy(np.array(each)) for each in zip(*trials, strict=True))
    maps = (
        each.contiguous(memory_format=torch.channels_last) for each in (seen, drawn.flatten(0, 1))
    )
    return [*(each.float() / 127 for each in maps), *(each.float() for each in labels)]


def main() -> None:
    args = descent.arguments(__doc__, steps=20_000, rate=2e-3)
    folder = args.folder / SUBFOLDER
    learned, validation = shards.split(folder)
    network, rng = Verifier(), np.random.default_rng(args.seed)

    def drawn() -> list[Tensor]:
        chosen = (shards.read(folder, index) for index in rng.choice(learned, _BATCH))
        return batch([turned(trial(each, rng.integers(len(each["seen"]))), rng) for each in chosen])

    def set_aside() -> Iterator[list[Tensor]]:
        for shard in (shards.read(folder, index) for index in validation):
            rows = range(len(shard["seen"]))
            for first in rows[::_BATCH]:
                yield batch([trial(shard, row) for row in rows[first : first + _BATCH]])

    def terms(seen: Tensor, drawn: Tensor, differs: Tensor, shows_part: Tensor) -> Tensor:
        with torch.autocast("cpu", enabled=args.bfloat16):
            shared = network.seen(seen).repeat_interleave(differs.shape[1], dim=0)
            verdicts, logits = network.compared(
                shared.contiguous(memory_format=torch.channels_last), drawn
            )
        return losses(verdicts.float(), logits.float(), differs, shows_part)

    seen, meshes, *_ = next(set_aside())
    inputs = {"seen": seen[:1], "drawn": meshes[:2]}
    path = shards.output(args.folder, "verifier.onnx")
    for _ in descent.checkpoints(network, terms, drawn, set_aside, args):
        export(network, path, inputs, ["verdicts", "differs"], [0])


if __name__ == "__main__":
    main()
