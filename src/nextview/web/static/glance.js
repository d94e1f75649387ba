// Whether two pictures show the same thing, but for noise and compression.

const [CELLS, CELL] = [64, 6];
const NOISE = 12; // Gray levels, in the mean of a cell.

// The brightness of a video or a bitmap, in coarse cells. A canvas that shrinks it so far aliases.
export function glanceAt(source) {
  const side = CELLS * CELL;
  const pen = new OffscreenCanvas(side, side).getContext("2d", { willReadFrequently: true });
  pen.imageSmoothingQuality = "high";
  pen.drawImage(source, 0, 0, side, side);
  const { data } = pen.getImageData(0, 0, side, side);
  const cells = new Float32Array(CELLS ** 2);
  for (let at = 0; at < side ** 2; at++) {
    const cell = Math.floor(at / side / CELL) * CELLS + Math.floor((at % side) / CELL);
    const gray = 0.299 * data[4 * at] + 0.587 * data[4 * at + 1] + 0.114 * data[4 * at + 2];
    cells[cell] += gray / CELL ** 2;
  }
  return cells;
}

export const areAlike = (one, other) =>
  one.every((level, index) => Math.abs(level - other[index]) <= NOISE);

// Each is a Blob, or a promise of one. The server reads formats that browsers cannot compare.
export async function looksLikeAny(image, others) {
  if (others.length === 0) return false;
  const read = async (source) => glanceAt(await createImageBitmap(await source));
  const [one, ...rest] = await Promise.all(
    [image, ...others].map((each) => read(each).catch(() => null)),
  );
  return one !== null && rest.some((other) => other !== null && areAlike(one, other));
}
