// The pictures of a run: the stage, the views, the candidates and the evidence.

import * as api from "./api.js";
import { figure } from "./bench.js";
import { card, element } from "./dom.js";
import { differencesIn, framed, once, picture, thumbnail } from "./pictures.js";
import { isStranger, percent, wantsSecondLook } from "./words.js";

const MOST_CANDIDATES = 5;
const LIKELY = 0.01;

const stateOf = ({ id, frames }) => [id, ...frames.map(({ digest }) => digest)].join();

export function stageOf(run) {
  const { answer, frames, sending } = run;
  const hint = "Drop a photo of the part here, or use the camera.";
  if (sending) return { figures: [figure(sending)] };
  if (frames.length === 0) return { hint };
  if (answer.done) return { figures: sideBySide(run), fixed: true };
  if (wantsSecondLook(answer.result) && answer.result.differences.length > 0) {
    const index = answer.result.differences.at(-1).view;
    const caption = `View ${index + 1}: the marked place may differ`;
    return { figures: [figure(marked(run, index), caption)], beside: true };
  }
  const last = frames.length - 1;
  return {
    figures: [figure(framed(run.view(last), frames[last]))],
    badge: `View ${last + 1}`,
  };
}

// A view of the part, with its heat map and its differences.
function marked(run, index) {
  const { id, frames, result, heated } = run.answer;
  const hasHeat = heated.includes(index + 1) && !isStranger(result);
  const heat =
    hasHeat && once(`heat ${index} ${stateOf(run.answer)}`, () => api.heat(id, index + 1));
  const [frame, marks] = [frames[index], differencesIn(result, index)];
  return framed(run.view(index), frame, { marks, heat, around: frame.box, alt: "The part" });
}

// The frame that shows most, beside what the verdict names.
function sideBySide(run) {
  const { answer } = run;
  const { id, frames, result } = answer;
  const index = result.differences[0]?.view ?? frames.length - 1;
  const doubted = result.candidates.filter((each, rank) => rank === 0 || each.probability > LIKELY);
  const named = doubted.slice(0, result.status === "ambiguous" ? 2 : 1).map(({ label }) => {
    const likeness = once(`${stateOf(answer)} ${label}`, () => api.likeness(id, index + 1, label));
    const what = {
      identified: "Enrolled: ",
      unknown: "Nearest, no match: ",
      ambiguous: "Perhaps: ",
    };
    return figure(
      picture(likeness, `${label} as enrolled`),
      what[result.status],
      element("bdi", label),
    );
  });
  return [figure(marked(run, index), `This part, view ${index + 1}`), ...named];
}

export function cardsOf(run) {
  const { answer } = run;
  if (!answer?.result) return [];
  const isKnown = answer.result.status !== "unknown";
  return [
    card(
      "views",
      "Views",
      answer.frames.map((_, index) => view(run, index)),
    ),
    answer.done && isKnown && evidence(answer),
    // Beside a pass, the chance of the name would be read as that of a good part.
    isKnown &&
      !(run.name === "inspect" && answer.result.label) &&
      card("candidates", "Leading candidates", candidates(answer)),
  ];
}

function view(run, index) {
  const frame = run.frames[index];
  const notes = { ok: frame.place && `${Math.round(frame.place.azimuth)}°`, poor: "poor fit" };
  const note = frame.quality in notes ? notes[frame.quality] : frame.quality;
  const caption = [index + 1, note].filter(Boolean).join(" · ");
  return element(frame.quality === "ok" ? "li" : "li.flagged", marked(run, index), caption);
}

// Each is shown from the side that the camera saw last.
function candidates({ result, frames }) {
  const from = frames.at(-1).place?.azimuth ?? 0;
  return result.candidates
    .slice(0, MOST_CANDIDATES)
    .map((each) =>
      element(
        each.label === result.label ? "li.named" : "li",
        element("div.thumbnail", thumbnail({ ...each, azimuth: each.azimuth + from })),
        element("bdi.label", each.label),
        element("span.chance", percent(each.probability)),
        element("progress", { value: each.probability, ariaHidden: "true" }),
      ),
    );
}

// It takes a while, and the verdict stands without it.
function evidence(answer) {
  const place = element("div", { hidden: true });
  const show = (comparisons) => {
    const ringed = comparisons.filter(({ rings }) => rings.length > 0);
    const items = ringed.map((each) => comparison(each, answer.result.status));
    if (items.length > 0) place.replaceWith(card("evidence", "Evidence", items));
  };
  once(stateOf(answer), () => api.evidence(answer.id)).then(show, () => {});
  return place;
}

function comparison({ label, view, seen, enrolled }, status) {
  const lead = status === "identified" ? "Why not " : "Compared with ";
  return element(
    "li",
    element("h3", element("span", lead), element("bdi", label)),
    figure(
      element("img", { src: seen, alt: "The part, with each difference ringed" }),
      `View ${view}`,
    ),
    figure(
      element("img", { src: enrolled, alt: "The candidate from the same side" }),
      "As enrolled",
    ),
  );
}
