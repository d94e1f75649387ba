"""Fit the network that compares an aligned mesh with what was read from a frame."""

from __future__ import annotations

import argparse
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from training.layers import Conv, Residual, descent, export

_BATCH = 8
_SAME, _DIFFERENT = 6.0, 24.0
"""Pixels of visible difference up to which two parts are the same, and from which they are not."""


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


def losses(verdicts: Tensor, logits: Tensor, differs: Tensor) -> Tensor:
    """`differs` is (photos, meshes, rows, columns), with the true mesh first."""
    scores, agrees = verdicts.reshape(*differs.shape[:2], 2).unbind(dim=2)
    pixels = differs.sum(dim=(2, 3))
    same = (np.log(_DIFFERENT) - pixels.clamp(_SAME, _DIFFERENT).log()) / np.log(_DIFFERENT / _SAME)
    cross_entropy = functional.binary_cross_entropy_with_logits
    return torch.stack(
        [
            # Meshes that look the same count as rivals, which teaches it not to choose among them.
            -scores.log_softmax(dim=1)[:, 0].mean(),
            2 * cross_entropy(agrees, same),
            6 * cross_entropy(logits.reshape(differs.shape), (differs / 3).clamp(0, 1)),
        ]
    )


def batch(shards: list[dict[str, np.ndarray]], rng: np.random.Generator) -> list[Tensor]:
    """Each trial in one of the eight ways that a square can lie."""
    rows = []
    for shard in rng.choice(shards, _BATCH):
        row = rng.integers(len(shard["seen"]))
        seen, drawn, differs = (np.array(shard[name][row]) for name in ("seen", "drawn", "differs"))
        if rng.random() < 0.5:
            seen, drawn, differs = (each.swapaxes(-1, -2) for each in (seen, drawn, differs))
            for each in seen, drawn:
                each[..., 1:3, :, :] = each[..., [2, 1], :, :]
        for axis in (-1, -2):
            if rng.random() < 0.5:
                seen, drawn, differs = (np.flip(each, axis) for each in (seen, drawn, differs))
                for each in seen, drawn:
                    each[..., -axis, :, :] *= -1
        rows.append((seen, drawn, differs))
    seen, drawn, differs = (torch.from_numpy(np.array(each)) for each in zip(*rows, strict=True))
    maps = (
        each.contiguous(memory_format=torch.channels_last) for each in (seen, drawn.flatten(0, 1))
    )
    return [*(each.bfloat16() / 127 for each in maps), differs.float()]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="where training.trials wrote")
    parser.add_argument("--steps", type=int, default=20_000)
    args = parser.parse_args()
    torch.manual_seed(0)
    network, rng, recent = Verifier(), np.random.default_rng(0), []
    step = descent(network, 2e-3)
    for index in range(1, args.steps + 1):
        if index % 250 == 1:
            names = "seen", "drawn", "differs"
            shards = [
                {
                    name: np.load(args.folder / f"{path.name[:4]}-{name}.npy", mmap_mode="r")
                    for name in names
                }
                for path in sorted(args.folder.glob("*-differs.npy"))
            ]
        seen, drawn, differs = batch(shards, rng)
        with torch.autocast("cpu"):
            shared = network.train().seen(seen).repeat_interleave(differs.shape[1], dim=0)
            verdicts, logits = network.compared(
                shared.contiguous(memory_format=torch.channels_last), drawn
            )
        terms = losses(verdicts.float(), logits.float(), differs)
        step(terms.sum(), index / args.steps)
        recent.append(terms.detach())
        if index % 500 == 0 or index == args.steps:
            print(index, torch.stack(recent).mean(dim=0).numpy().round(3), flush=True)
            recent.clear()
            inputs = {"seen": seen[:1].float(), "drawn": drawn[:2].float()}
            export(network, "judge", inputs, ["verdicts", "differs"], [0])


if __name__ == "__main__":
    main()
