// The operator's word on a verdict: that it was right, or what the part really was.

import * as api from "./api.js";
import { confirmed } from "./confirm.js";
import { element } from "./dom.js";
import { askServer, redraw, station } from "./state.js";
import { counted, noticed } from "./words.js";

const reviews = new Map(); // By the verdict's number in the log.
addEventListener("restarted", () => reviews.clear());

export const noteReview = ({ number, review }) => reviews.set(number, review);
export const isReviewed = (number) => Boolean(reviews.get(number));

export async function unreview(number, signal) {
  await api.takeBackReview(number, signal);
  reviews.delete(number);
  await askServer();
}

// `screen` does the work, and tells of a failure.
export function reviewOf(screen, { number, job, result }) {
  const nothing = job === "inspect" ? "faulty, or not enrolled" : "not an enrolled part";
  const good = (label) => (job === "inspect" ? `a good ${label}` : label);
  const button = (text, onclick) => element("button", { onclick, disabled: screen.busy }, text);
  const review = reviews.get(number);
  if (review) {
    const { label, taught, notices } = review;
    const learned = taught.length > 0 ? `Learned from ${counted(taught.length, "picture")}.` : "";
    return element(
      "div.review",
      element(
        "p",
        "It was ",
        element("bdi", label === null ? nothing : good(label)),
        `. ${learned}`,
      ),
      notices.length > 0 && element("p.notice", noticed(notices)),
      button("Take that back", () => screen.act((signal) => unreview(number, signal))),
    );
  }

  const say = (label) =>
    screen.act(async (signal) => {
      reviews.set(number, await api.review(number, label, signal));
      await askServer();
    });
  const others = [...station.about.labels, null].filter(
    (label) => label !== result.label || result.status === "ambiguous",
  );
  // The arrow keys change a closed list at each press, so its choice is asked about.
  const onchange = async ({ target }) => {
    const label = others[target.selectedIndex - 1];
    const learns = label !== null && station.about.editable ? " Its pictures will be taught." : "";
    const question = `Was it ${label === null ? nothing : good(`“${label}”`)}?${learns}`;
    if (await confirmed(question, "Yes")) say(label);
    else redraw();
  };
  const choices = [
    "It really was…",
    ...others.map((each) => (each === null ? nothing : good(each))),
  ];
  const question = station.about.editable
    ? "Was that right? Your word teaches it."
    : "Was that right?";
  return element(
    "div.review",
    element("p.quiet", question),
    result.status !== "ambiguous" && button("Yes", () => say(result.label)),
    element(
      "select",
      { onchange, disabled: screen.busy, ariaLabel: "What it really was" },
      ...choices.map((text) => element("option", text)),
    ),
  );
}
