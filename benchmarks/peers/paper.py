"""Borotschnig, Paletta, Prantl and Pinz (2000) in vectorized NumPy, in color.

Equation numbers are the paper's. All objects must be enrolled from the same views.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from benchmarks.peers.common import answer, moves, square
from nextview.geometry.view import View
from nextview.recognition.result import Result, Status
from nextview.sources.subject import Photo

SIDE = 128
DIMENSIONS = 20
SHIFTS = range(-4, 5, 2)
"""Simulated segmentation errors on each axis: up to 3% of the side."""
RIDGE = 0.3
"""Shifts span few dimensions, so this share of the mean variance is added in all of them."""
PLANNING_SAMPLES = 4
LEADING = 20
STOP = 0.99
MAX_VIEWS = 8
MASK_WIDTH = 20.0


class PaperModel:
    """An eigenspace, a Gaussian for each view, and the planner's off-line table."""

    def __init__(self, photos: Sequence[Photo], framed: bool) -> None:
        from sklearn.decomposition import PCA

        self._framed = framed
        self.labels = list(dict.fromkeys(photo.label for photo in photos))
        self.views = list(dict.fromkeys(photo.view for photo in photos))
        images = {(photo.label, photo.view): photo.image for photo in photos}
        pixels = np.array(
            [self._vector(images[o, view]) for o in self.labels for view in self.views]
        )
        pca = PCA(DIMENSIONS, svd_solver="randomized", random_state=0).fit(pixels)
        self.basis = np.ascontiguousarray(pca.components_)
        samples = _shifted_projections(pixels, self.basis)
        self._fit_gaussians(samples)
        self.poses = np.unique([view.azimuth for view in self.views])
        chosen = np.random.default_rng(0).choice(samples.shape[1], PLANNING_SAMPLES, replace=False)
        table = [
            _softmax(_log_sum(self.log_likelihood(points)))
            for points in np.array_split(samples[:, chosen], len(self.labels))
        ]
        self.table = np.array(table, np.float32)
        """P(object | sample) for (true object, view, sample, object)."""

    def project(self, image: np.ndarray) -> np.ndarray:
        return self.basis @ self._vector(image)

    def log_likelihood(self, points: np.ndarray) -> np.ndarray:
        """(..., dimensions) to (..., object, view): one product with the quadratic's terms."""
        rows, columns = self._pairs
        points = points.astype(np.float64)
        terms = np.concatenate([points[..., rows] * points[..., columns], points], axis=-1)
        flat = terms.reshape(-1, terms.shape[-1]) @ self._weights + self._offsets
        return flat.reshape(*points.shape[:-1], len(self.labels), len(self.views))

    def nearest_views(self, azimuths: np.ndarray, elevations: np.ndarray) -> np.ndarray:
        """The number of the enrolled view nearest to each. A NaN elevation matches any."""
        own = np.array([(view.azimuth, view.elevation) for view in self.views], dtype=float)
        return _apart(azimuths[..., None], elevations[..., None], *own.T).argmin(axis=-1)

    def _vector(self, image: np.ndarray) -> np.ndarray:
        pixels = square(image, SIDE, self._framed).ravel().astype(np.float32)
        return pixels / max(float(np.linalg.norm(pixels)), 1)

    def _fit_gaussians(self, samples: np.ndarray) -> None:
        means = samples.mean(axis=1)
        spread = samples - means[:, None]
        covariances = spread.transpose(0, 2, 1) @ spread / (samples.shape[1] - 1)
        variances = np.trace(covariances, axis1=1, axis2=2) / DIMENSIONS
        covariances += (RIDGE * variances + 1e-9)[:, None, None] * np.eye(DIMENSIONS)
        precisions = np.linalg.inv(covariances)
        pulled = np.einsum("nij,nj->ni", precisions, means)
        rows, columns = self._pairs = np.triu_indices(DIMENSIONS)
        quadratic = -precisions[:, rows, columns] * np.where(rows == columns, 0.5, 1)
        self._weights = np.ascontiguousarray(np.hstack([quadratic, pulled]).T)
        self._offsets = -0.5 * ((pulled * means).sum(axis=1) + np.linalg.slogdet(covariances)[1])


class PaperRecognizer:
    """Names the leading object at P ≥ 0.99, and abstains if its views are spent first."""

    def __init__(self, model: PaperModel, reachable: Sequence[View] | None) -> None:
        self._model, self._reachable = model, reachable
        self._visited: list[View] = []
        self._log_object = np.zeros(len(model.labels))
        self._log_pose = np.zeros((len(model.labels), len(model.poses)))

    def observe(self, image: np.ndarray, /, *, at: View) -> Result:
        model = self._model
        self._visited.append(at)
        log_likelihood = model.log_likelihood(model.project(image))
        self._log_object += _log_sum(log_likelihood)  # Equations 1, 2 and 5.
        self._log_pose += log_likelihood[:, self._seen([at])[0]]  # Equations 3, 4 and 6.
        objects = _softmax(self._log_object)
        best, views = int(objects.argmax()), len(self._visited)
        azimuth = model.poses[self._log_pose[best].argmax()] - self._visited[0].azimuth
        sure = bool(objects[best] >= STOP)
        result = answer(model.labels[best], float(objects[best]), float(azimuth), views, sure)
        return result if sure or views < MAX_VIEWS else replace(result, status=Status.AMBIGUOUS)

    def next_view(self) -> View:
        candidates = moves(self._reachable, self._visited[0])
        objects = _softmax(self._log_object)
        joint = (objects[:, None] * _softmax(self._log_pose)).ravel()  # Equation 7.
        leading = np.argsort(joint)[-LEADING:]
        leading = leading[joint[leading] > 1e-4 * joint[leading[-1]]]
        which, pose = np.divmod(leading, len(self._model.poses))
        prior = objects.astype(np.float32)
        fused = self._model.table[which] * prior + np.float32(1e-30)
        expected = _entropy(fused / fused.sum(axis=-1, keepdims=True)).mean(axis=-1)
        loss = _entropy(prior + 1e-30) - expected  # Equation 11, for each view of each hypothesis.
        seen = self._seen(candidates)[:, pose]
        scores = loss[np.arange(len(leading)), seen] @ joint[leading]  # Equation 10.
        apart = _apart(*_angles(candidates).T[..., None], *_angles(self._visited).T)
        mask = (1 - np.exp(-0.5 * (apart / MASK_WIDTH) ** 2)).prod(axis=1)
        # Once nothing is left to gain, the mask alone sends it far from where it has been.
        return candidates[int(np.argmax((np.maximum(scores, 0) + 1e-3) * mask))]  # Equation 8.

    def _seen(self, views: Sequence[View]) -> np.ndarray:
        """The enrolled view that each of `views` shows under each pose. The first view is ψ = 0."""
        azimuths, elevations = _angles(views).T[..., None]
        turned = azimuths - self._visited[0].azimuth + self._model.poses
        return self._model.nearest_views(turned, elevations)


def _shifted_projections(pixels: np.ndarray, basis: np.ndarray) -> np.ndarray:
    """(image, shift, dimension). Shifting the few eigenimages spares shifting every photo."""
    reach = max(SHIFTS)
    margin = ((0, 0), (reach, reach), (reach, reach), (0, 0))
    padded = np.pad(basis.reshape(-1, SIDE, SIDE, 3), margin)
    windows = [slice(reach + shift, reach + shift + SIDE) for shift in SHIFTS]
    shifted = np.array([padded[:, down, across] for down in windows for across in windows])
    projections = pixels @ shifted.reshape(-1, pixels.shape[1]).T
    return projections.reshape(len(pixels), -1, DIMENSIONS).astype(np.float64)


def _angles(views: Sequence[View]) -> np.ndarray:
    return np.array([(view.azimuth, view.elevation) for view in views], dtype=float)


def _apart(
    azimuth: np.ndarray,
    elevation: np.ndarray,
    other_azimuth: np.ndarray,
    other_elevation: np.ndarray,
) -> np.ndarray:
    around = (azimuth - other_azimuth + 180) % 360 - 180
    return np.sqrt(around**2 + np.nan_to_num(elevation - other_elevation) ** 2)


def _log_sum(logs: np.ndarray) -> np.ndarray:
    top = logs.max(axis=-1)
    return top + np.log(np.exp(np.maximum(logs - top[..., None], -60)).sum(axis=-1))


def _softmax(logs: np.ndarray) -> np.ndarray:
    # The floor keeps products clear of slow denormal numbers.
    weights = np.exp(np.maximum(logs - logs.max(axis=-1, keepdims=True), -40))
    return weights / weights.sum(axis=-1, keepdims=True)


def _entropy(probabilities: np.ndarray) -> np.ndarray:
    return -(probabilities * np.log(probabilities)).sum(axis=-1)
