"""The loop that fits either network, and checks it on the validation set as it goes."""

from __future__ import annotations

import argparse
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import torch
from torch import Tensor, nn

from training.layers import load

_CHECK_EVERY = 250


def arguments(description: str, *, steps: int, rate: float) -> argparse.Namespace:
    """Also seeds torch, so make the network afterwards."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("folder", type=Path, help="the run's; the network goes to its output/")
    parser.add_argument("--steps", type=int, default=steps)
    parser.add_argument("--rate", type=float, default=rate, help="lower it with --start")
    parser.add_argument("--start", type=Path, help="go on from this ONNX file")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--bfloat16", action="store_true", help="only for a CPU that has it")
    args = parser.parse_args()
    torch.manual_seed(args.seed)
    return args


def checkpoints(
    network: nn.Module,
    terms: Callable[..., Tensor],
    drawn: Callable[[], list[Tensor]],
    set_aside: Callable[[], Iterable[list[Tensor]]],
    args: argparse.Namespace,
) -> Iterator[int]:
    """Descend on the sum of a batch's `terms`. Now and then, print them and yield the step."""

    def validation() -> str:
        network.eval()
        with torch.no_grad():
            return _mean([terms(*batch) for batch in set_aside()])

    if args.start:
        load(network, args.start)
        print(f"0: validation {validation()}", flush=True)
    step, recent = _stepper(network, args.rate), []
    for index in range(1, args.steps + 1):
        network.train()
        found = terms(*drawn())
        step(found.sum(), index / args.steps)
        recent.append(found.detach())
        if index % _CHECK_EVERY == 0 or index == args.steps:
            print(f"{index}: training {_mean(recent)}, validation {validation()}", flush=True)
            recent.clear()
            yield index


def _mean(terms: list[Tensor]) -> str:
    means = torch.stack(terms).mean(dim=0).tolist()
    return f"{sum(means):.3f} = " + " + ".join(f"{each:.3f}" for each in means)


def _stepper(network: nn.Module, rate: float) -> Callable[[Tensor, float], None]:
    """Gives the function that takes one step on a loss, at some share of the way through."""
    matrices = [p for name, p in network.named_parameters() if name.endswith("matrix")]
    others = [p for name, p in network.named_parameters() if not name.endswith("matrix")]
    optimizers = (
        torch.optim.Muon(matrices, rate, weight_decay=0.05, adjust_lr_fn="match_rms_adamw"),
        torch.optim.AdamW(others, rate, weight_decay=0),
    )

    def step(loss: Tensor, progress: float) -> None:
        network.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(network.parameters(), 2.0)
        for optimizer in optimizers:
            optimizer.param_groups[0]["lr"] = rate * min(
                0.02 + 100 * progress, 1, 1.5 * (1.005 - progress)
            )
            optimizer.step()

    return step
