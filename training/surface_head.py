"""Fit the network that predicts coverage, normals and edges from the pretrained one's tokens."""

from __future__ import annotations

import math
from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from training import descent, shards
from training.examples import FIRST_CROWDED, SHARD, TOKEN_SCALE
from training.layers import Conv, Residual, export

_BATCH = 16
_VALIDATED = 64
"""Photos of each validation shard. All would take as long as the steps between two checks."""


class SurfaceHead(nn.Module):
    """A U-Net whose deepest level is the tokens. The picture itself supplies the fine detail."""

    def __init__(self) -> None:
        super().__init__()
        self.tokens = nn.Sequential(
            Conv(1152, 192, 1),
            Residual(192, 1, 1),
            Residual(192, 2, 1),
            Residual(192, 4, 1),
            Conv(192, 96, 1, bent=False),
        )
        self.down = nn.ModuleList(
            [
                Conv(3, 16, 4, 2),
                nn.Sequential(Conv(16, 32, 4, 2), Conv(32, 32)),
                Conv(32, 96, 2, 2, bent=False),
            ]
        )
        self.eighth = nn.Sequential(nn.ReLU(), Residual(96), Residual(96, 2, 1), Conv(96, 32, 1))
        self.quarter = nn.Sequential(Conv(64, 48), Residual(48), Conv(48, 16, 1))
        self.half_ = nn.Sequential(Conv(32, 16), Conv(16, 16), nn.Conv2d(16, 7, 1))

    def forward(self, rgb: Tensor, tokens: Tensor) -> Tensor:
        """Channels: the logit of any part, the normal, its concentration, then the logits of an
        edge and of the central part."""
        # By the root of the contrast, so that faint parts are brought up and noise is not.
        centered = rgb - rgb.mean(dim=(2, 3), keepdim=True)
        half = self.down[0](
            centered / (8 * (centered.abs().mean(dim=(1, 2, 3), keepdim=True) + 1).sqrt())
        )
        quarter = self.down[1](half)
        x = self.eighth(self.down[2](quarter) + _enlarged(self.tokens(tokens), 1.75))
        x = self.quarter(torch.cat([_enlarged(x, 2), quarter], dim=1))
        return self.half_(torch.cat([_enlarged(x, 2), half], dim=1))


def _enlarged(x: Tensor, factor: float) -> Tensor:
    return functional.interpolate(x, scale_factor=factor, mode="bilinear")


def losses(output: Tensor, truth: Tensor) -> Tensor:
    mask, normal, edge, central = truth[:, 0], truth[:, 1:4], truth[:, 4], truth[:, 5]
    cross_entropy = functional.binary_cross_entropy_with_logits
    cosine = functional.cosine_similarity(output[:, 1:4], normal, eps=1e-4)
    angle, concentration = (
        torch.acos(cosine.clamp(-0.9999, 0.9999)),
        functional.softplus(output[:, 4]) * 2,
    )
    # The angle falls off exponentially on the sphere (Bae, Budvytis and Cipolla 2021).
    surprise = (
        concentration * angle
        - torch.log1p(concentration**2)
        + functional.softplus(-math.pi * concentration)
    )
    inside = mask * (1 + edge)
    # A small part in a whole frame must be found, however few pixels it has.
    weight = (0.3 / (mask.mean(dim=(1, 2), keepdim=True) + 0.03)).sqrt()
    return torch.stack(
        [
            2 * cross_entropy(output[:, 0], mask, weight * (1 + 2 * edge)),
            0.3 * (surprise * inside).mean() + 2 * (angle * inside).mean(),
            8 * cross_entropy(output[:, 5], edge),
            1.5 * cross_entropy(output[:, 6], central),
        ]
    )


def batch(rows: list[tuple[shards.Arrays, int]]) -> list[Tensor]:
    """The photos, their tokens and their true maps."""
    rgb, roots, truth = (
        torch.from_numpy(np.array([shard[name][row] for shard, row in rows]))
        .permute(0, 3, 1, 2)
        .float()
        for name in ("rgb", "tokens", "truth")
    )
    return [rgb, roots * roots.abs() / TOKEN_SCALE**2, truth / 127]


def main() -> None:
    args = descent.arguments(__doc__, steps=24_000, rate=2e-3)
    learned, validation = shards.split(args.folder)
    crowded = [index for index in learned if index >= FIRST_CROWDED] or learned
    network, rng = SurfaceHead(), np.random.default_rng(args.seed)

    def drawn() -> list[Tensor]:
        chosen = np.r_[rng.choice(learned, _BATCH // 2), rng.choice(crowded, _BATCH // 2)]
        rgb, tokens, truth = batch(
            [(shards.read(args.folder, index), rng.integers(SHARD)) for index in chosen]
        )
        # The tokens are fixed, so only these two changes keep it from memorizing.
        gains = torch.from_numpy(rng.uniform(0.6, 1.4, (_BATCH, 3, 1, 1))).float()
        kept = torch.from_numpy(rng.random((_BATCH, 1152, 1, 1)) > 0.1).float() / 0.9
        return [rgb * gains, tokens * kept, truth]

    def set_aside() -> Iterator[list[Tensor]]:
        for shard in (shards.read(args.folder, index) for index in validation):
            for first in range(0, _VALIDATED, _BATCH):
                yield batch([(shard, first + row) for row in range(_BATCH)])

    def terms(rgb: Tensor, tokens: Tensor, truth: Tensor) -> Tensor:
        with torch.autocast("cpu", enabled=args.bfloat16):
            output = network(rgb, tokens)
        return losses(output.float().contiguous(), truth.contiguous())

    rgb, tokens, _ = next(set_aside())
    inputs, path = (
        {"rgb": rgb[:1], "tokens": tokens[:1]},
        shards.output(args.folder, "surface.onnx"),
    )
    for _ in descent.checkpoints(network, terms, drawn, set_aside, args):
        export(network, path, inputs, ["layers"], [2, 3])


if __name__ == "__main__":
    main()
