// Pictures that load after the words around them. One that fails leaves a blank, never an old one.

import * as api from "./api.js";
import { element } from "./dom.js";
import { station } from "./state.js";
import { isStranger } from "./words.js";

const MOST_KEPT = 300;
const SLANT = 40; // Degrees. Seen square on, most parts are hard to tell.
const kept = new Map();

// Fetches once for each `key`, which must change whenever the content would.
export function once(key, fetch) {
  const promise = kept.get(key) ?? fetch();
  kept.delete(key);
  kept.set(key, promise);
  promise.catch(() => kept.delete(key));
  if (kept.size > MOST_KEPT) kept.delete(kept.keys().next().value);
  return promise;
}

// `source` is a Blob, or a promise of one.
export function picture(source, alt = "") {
  const image = element("img");
  const show = (blob) => {
    image.src = URL.createObjectURL(blob);
    return image.decode().finally(() => URL.revokeObjectURL(image.src));
  };
  image.shown = Promise.resolve(source)
    .then(show)
    .then(
      () => (image.alt = alt),
      () => image.replaceWith(element("span.missing", "No picture")),
    );
  return image;
}

export function thumbnail({ label, face = null, azimuth = SLANT, name = null }) {
  const which = { label, face, azimuth: Math.round(azimuth ?? 0), name };
  const key = JSON.stringify([station.about.started, station.about.edition, which]);
  return picture(once(key, () => api.thumbnail(which)));
}

// A frame with boxes on it. `marks` are {box, kind, name, ink}, and `around` is a box to zoom in on.
// `heat` is a picture to lay over it.
export function framed(source, frame, { marks = [], around = null, alt = "", heat } = {}) {
  const whole = [0, 0, frame.width, frame.height];
  const shown = around ? withMargin([around, ...marks.map(({ box }) => box)], whole) : whole;
  const [left, top, right, bottom] = shown;
  const placed = (target, box) => {
    const [x, y] = [100 / (right - left), 100 / (bottom - top)];
    target.style.inset = `${(box[1] - top) * y}% ${(right - box[2]) * x}% ${(bottom - box[3]) * y}% ${(box[0] - left) * x}%`;
    return target;
  };
  const boxes = marks.map(({ box, kind, name, ink }) => {
    const mark = placed(element(`div.mark.${kind}`, name && element("bdi", name)), box);
    if (ink) mark.style.setProperty("--ink", ink);
    // So that its name stays in the picture.
    mark.classList.toggle("high", box[1] < 0.06 * frame.height);
    mark.classList.toggle("right", box[0] > 0.8 * frame.width);
    return mark;
  });
  const layers = [element("div", picture(source, alt)), heat && element("div.heat", picture(heat))];
  const cut = element("div.cut", ...layers.map((each) => each && placed(each, whole)), ...boxes);
  cut.style.setProperty("--aspect", (right - left) / (bottom - top));
  return element("div.framed", cut);
}

function withMargin(boxes, [, , width, height]) {
  const [left, top, right, bottom] = [Math.min, Math.min, Math.max, Math.max].map((most, side) =>
    most(...boxes.map((box) => box[side])),
  );
  const half = 0.58 * Math.max(right - left, bottom - top, 1);
  const [x, y] = [(left + right) / 2, (top + bottom) / 2];
  return [
    Math.max(x - half, 0),
    Math.max(y - half, 0),
    Math.min(x + half, width),
    Math.min(y + half, height),
  ];
}

// A stranger differs everywhere, so nothing on it is marked.
export const differencesIn = (result, index) =>
  result.differences
    .filter(({ view }) => view === index && !isStranger(result))
    .map(({ box }) => ({ box, kind: "difference" }));
