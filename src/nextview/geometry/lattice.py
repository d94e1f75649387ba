"""The regular grid of poses on which evidence is given, and lookups between its nodes."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
from numpy.typing import NDArray

from nextview.geometry.angles import Degrees, wrap


@dataclass(frozen=True)
class Lattice:
    """Rows of equal elevation, each a full turn. A ring is a lattice of one row."""

    columns: int
    rows: int = 1
    lowest: float = 0.0
    highest: float = 0.0

    @classmethod
    def spanning(cls, elevations: NDArray[np.float64], columns: int, row_step: float) -> Lattice:
        """The lattice that covers these elevations; NaN stands for an unknown one."""
        known = elevations[~np.isnan(elevations)]
        if not known.size:
            return cls(columns)
        lowest, highest = float(known.min()), float(known.max())
        return cls(columns, 1 + round((highest - lowest) / row_step), lowest, highest)

    @cached_property
    def shape(self) -> tuple[int, int]:
        return self.rows, self.columns

    @cached_property
    def step(self) -> float:
        return 360 / self.columns

    @cached_property
    def azimuths(self) -> NDArray[np.float64]:
        return np.arange(self.columns, dtype=np.float64) * self.step

    @cached_property
    def elevations(self) -> NDArray[np.float64]:
        return np.linspace(self.lowest, self.highest, self.rows)

    @cached_property
    def nodes(self) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """Azimuth and elevation of every node, row by row."""
        return np.tile(self.azimuths, self.rows), np.repeat(self.elevations, self.columns)

    def pose_of(self, node: int) -> tuple[float, float]:
        return float(self.nodes[0][node]), float(self.nodes[1][node])

    def row_of(self, elevation: Degrees) -> Degrees:
        """The fractional row; elevations beyond the lattice get its edge."""
        row = (elevation - self.lowest) * self._rows_per_degree
        return np.minimum(np.maximum(row, 0), self.rows - 1)

    @cached_property
    def _rows_per_degree(self) -> float:
        return (self.rows - 1) / (self.highest - self.lowest or math.inf)

    def nearest(self, azimuth: Degrees, elevation: Degrees) -> NDArray[np.intp]:
        """The index of the nearest node, counted row by row."""
        column = np.rint(azimuth / self.step).astype(np.intp) % self.columns
        return np.rint(self.row_of(elevation)).astype(np.intp) * self.columns + column

    def turned(self, nodes: NDArray[np.intp] | int, degrees: Degrees) -> NDArray[np.intp]:
        """The nodes nearest to these after a turn."""
        row, column = np.divmod(nodes, self.columns)
        return (
            row * self.columns
            + (column + np.rint(degrees / self.step).astype(np.intp)) % self.columns
        )

    def moved_along(self, node: int, start: int, end: int) -> int:
        """`node` after the move that leads from node `start` to node `end`."""
        columns = self.columns
        row = min(max(node // columns + end // columns - start // columns, 0), self.rows - 1)
        return int(row * columns + (node + end - start) % columns)

    def around(self, azimuth: float, elevation: float, degrees: float) -> NDArray[np.intp]:
        """The nodes within `degrees` of a pose on both axes, and at least the nearest."""
        row = round(self.row_of(elevation)) if self.rows > 1 else 0
        column = round(azimuth / self.step) % self.columns
        across = min(int(degrees / self.step), self.columns // 2)
        return _block(self.shape, row, column, int(degrees * self._rows_per_degree), across)

    def seen_from(self, values: np.ndarray, azimuth: float, elevations: np.ndarray) -> np.ndarray:
        """Values over (..., row, column), re-indexed by the object's azimuth in the rig's frame.

        This is equation 4 of Borotschnig et al. 2000, interpolated. The result has one row for
        each of `elevations`.
        """
        if self.rows > 1:
            row = self.row_of(elevations)
            low = np.minimum(row.astype(np.intp), self.rows - 2)
            share = (row - low).astype(values.dtype)[:, None]
            values = values[..., low, :] * (1 - share) + values[..., low + 1, :] * share
        return self.rolled(values, azimuth)

    def resampled(self, values: np.ndarray, onto: Lattice) -> np.ndarray:
        """Values over (..., row, column), interpolated at the nodes of another lattice."""
        if onto == self:
            return values
        values = self.seen_from(values, 0.0, onto.elevations)
        whole, part = np.divmod(onto.azimuths / self.step, 1)
        left, right = (values.take(whole.astype(int) + by, axis=-1, mode="wrap") for by in (0, 1))
        return left * (1 - part) + right * part

    def rolled(self, values: np.ndarray, azimuth: float) -> np.ndarray:
        """Values over (..., column), each replaced by the one `azimuth` degrees further on."""
        whole, part = divmod(float(wrap(azimuth)) / self.step, 1)
        start = int(whole) % self.columns
        turned = np.concatenate([values[..., start:], values[..., : start + 1]], axis=-1)
        return turned[..., :-1] * (1 - part) + turned[..., 1:] * part if part else turned[..., :-1]


@lru_cache(maxsize=16384)
def _block(shape: tuple[int, int], row: int, column: int, up: int, across: int) -> NDArray[np.intp]:
    rows = np.arange(max(row - up, 0), min(row + up + 1, shape[0]))[:, None]
    nodes = (rows * shape[1] + np.arange(column - across, column + across + 1) % shape[1]).ravel()
    nodes.flags.writeable = False
    return nodes
