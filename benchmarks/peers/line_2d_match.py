"""The half of line_2d.py that needs OpenCV's contrib modules. It runs in its own environment."""

import sys
import time

import cv2
import numpy as np

THRESHOLDS, CHECKED, HUE_SLACK = (80, 70), 100, 12
HUE_WEIGHT, SIZE_WEIGHT = 0.5, 0.3
"""Fitted on the tuned scenes. A small template fits anywhere, and would put objects too far off."""


def placed(render, radians, scale):
    """A square render, turned clockwise and scaled about its middle."""
    side = int(len(render) * scale / 2) * 2 + 16
    matrix = cv2.getRotationMatrix2D(((len(render) - 1) / 2,) * 2, -np.degrees(radians), scale)
    matrix[:, 2] += (side - len(render)) / 2
    return cv2.warpAffine(render, matrix, (side, side))


def hues(rgb):
    """Black and white have no hue, so they count as blue and yellow."""
    hue, saturation, value = cv2.split(cv2.cvtColor(rgb, cv2.COLOR_RGB2HSV))
    return np.where(value < 31, 120, np.where(saturation < 31, 30, hue)).astype(np.int16)


class Templates:
    def __init__(self, renders, variants):
        self.detector, self.renders, self.variants = cv2.linemod.getDefaultLINE(), renders, variants
        self.known, colors = [], [each[each[..., 3] > 200, :3].mean(axis=0) for each in renders]
        for view, variant in np.ndindex(len(renders), len(variants)):
            rgba = self.picture(view, variant)
            # With a mask, OpenCV would take only the outline, which scored far worse.
            share, is_dark = rgba[..., 3:] / np.float32(255), colors[view] < 128
            rgb = (rgba[..., :3] * share + 255 * is_dark * (1 - share)).astype(np.uint8)
            index, box = self.detector.addTemplate([rgb], "object", None)
            if index >= 0:
                self.known.append((view, variant, *box[:2]))

    def picture(self, view, variant):
        return placed(self.renders[view], *self.variants[variant])

    def best(self, rgb):
        """The score, view, variant and middle of the best match, by its edges and its hues."""
        seen, found = hues(rgb), []
        matches = filter(None, (self.detector.match([rgb], least)[0] for least in THRESHOLDS))
        for match in next(matches, ())[:CHECKED]:
            view, variant, left, top = self.known[match.template_id]
            rgba, x, y = self.picture(view, variant), match.x - left, match.y - top
            rows, columns = np.nonzero(rgba[..., 3] == 255)
            places = (rows + y).clip(0, len(rgb) - 1), (columns + x).clip(0, rgb.shape[1] - 1)
            apart = (seen[places] - hues(rgba[..., :3])[rows, columns] + 90) % 180 - 90
            score = match.similarity / 100 + HUE_WEIGHT * np.mean(np.abs(apart) <= HUE_SLACK)
            score += SIZE_WEIGHT * np.log(self.variants[variant, 1])
            found.append((score, view, variant, x + len(rgba) / 2, y + len(rgba) / 2))
        return max(found, default=None)


def main():
    cv2.setNumThreads(1)
    problem, rows = np.load(sys.argv[1]), []
    frames = [cv2.imread(path, cv2.IMREAD_COLOR_RGB) for path in problem["frames"]]
    seconds = np.zeros(len(frames))
    for number in problem["numbers"]:
        templates = Templates(problem[str(number)], problem["variants"])
        for index, rgb in enumerate(frames):
            start = time.process_time()
            if best := templates.best(rgb):
                rows.append((index, number, *best))
            seconds[index] += time.process_time() - start
    np.save(sys.argv[2], [(*row, seconds[row[0]]) for row in rows])


if __name__ == "__main__":
    main()
