"""Fit the network that reads coverage, normals and edges from the pretrained one's tokens."""

from __future__ import annotations

import argparse
import math
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from training.examples import FIRST_CROWDED, SHARD, TOKEN_SCALE
from training.layers import Conv, Residual, descent, export

_BATCH = 16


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
        """Channels: the logit of any part, the normal, its sureness, then the logits of an edge
        and of the central part."""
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


def batch(
    folder: Path, shards: list[int], rng: np.random.Generator
) -> tuple[Tensor, Tensor, Tensor]:
    crowded = [shard for shard in shards if shard >= FIRST_CROWDED] or shards
    chosen = np.r_[rng.choice(shards, _BATCH // 2), rng.choice(crowded, _BATCH // 2)]
    rows = list(zip(chosen, rng.integers(SHARD, size=_BATCH), strict=True))

    def read(name: str) -> Tensor:
        found = [
            np.load(folder / f"{shard:04}-{name}.npy", mmap_mode="r")[row] for shard, row in rows
        ]
        return torch.from_numpy(np.array(found)).permute(0, 3, 1, 2)

    roots = read("tokens").bfloat16() / TOKEN_SCALE
    # The tokens are fixed, so only these two changes keep it from memorizing.
    rgb = read("rgb").float() * torch.from_numpy(rng.uniform(0.6, 1.4, (_BATCH, 3, 1, 1))).float()
    kept = torch.from_numpy(rng.random((_BATCH, 1152, 1, 1)) > 0.1).bfloat16() / 0.9
    return rgb, roots * roots.abs() * kept, read("truth").float() / 127


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="what training.examples wrote")
    parser.add_argument("--steps", type=int, default=24_000)
    parser.add_argument("--start", type=Path, help="go on from this state")
    args = parser.parse_args()
    torch.manual_seed(0)
    network, rng, recent = SurfaceHead(), np.random.default_rng(args.steps), []
    if args.start:
        network.load_state_dict(torch.load(args.start))
    step = descent(network, 1.2e-3 if args.start else 2e-3)
    for index in range(1, args.steps + 1):
        if index % 50 == 1:
            shards = sorted(int(path.name[:4]) for path in args.folder.glob("*-tokens.npy"))
        rgb, tokens, truth = batch(args.folder, shards, rng)
        with torch.autocast("cpu"):
            output = network.train()(rgb, tokens)
        terms = losses(output.float().contiguous(), truth.contiguous())
        step(terms.sum(), index / args.steps)
        recent.append(terms.detach())
        if index % 250 == 0 or index == args.steps:
            print(index, torch.stack(recent).mean(dim=0).numpy().round(3), flush=True)
            recent.clear()
            torch.save(network.state_dict(), args.folder / "surface.pt")
            inputs = {"rgb": rgb[:1], "tokens": tokens[:1].float()}
            export(network, "surface", inputs, ["layers"], [2, 3])


if __name__ == "__main__":
    main()
