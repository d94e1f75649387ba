// The log of verdicts, newest first.

import * as api from "./api.js";
import { $, element, fill, replace } from "./dom.js";
import { kindsOf, namedBoxes } from "./kinds.js";
import { differencesIn, framed, once } from "./pictures.js";
import { isReviewed, noteReview, reviewOf } from "./review.js";
import { Screen } from "./screen.js";
import { checked, percent, toneOf, verdictName } from "./words.js";

const PAGE = 20;

export class Log extends Screen {
  #entries = null;
  #hasMore = false;

  constructor() {
    super("log", "Log");
    $("#older").onclick = () => this.act((signal) => this.#load(this.#entries, signal));
    $("#download").onclick = () => this.act(download);
  }

  enter() {
    this.giveUp();
    this.#entries = null;
    this.act((signal) => this.#load([], signal));
  }

  serverRestarted() {
    if (this.#entries) this.enter();
  }

  draw() {
    replace("#entries", ...(this.#entries ?? []).map((entry) => row(this, entry)));
    const none = this.#entries?.length === 0 && "No verdicts yet.";
    fill("#log-notice", this.notice?.text ?? (none || (!this.#entries && "Loading…")));
    $("#older").hidden = !this.#entries || !this.#hasMore;
  }

  async #load(newer, signal) {
    const entries = await api.log(newer.at(-1)?.number, PAGE + 1, signal);
    entries.forEach(noteReview);
    this.#hasMore = entries.length > PAGE;
    this.#entries = [...newer, ...entries.slice(0, PAGE)];
  }
}

async function download(signal) {
  const href = URL.createObjectURL(await api.logAsCsv(signal));
  element("a", { href, download: "verdicts.csv" }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

function row(screen, { number, time, job, results, frames, taken_back: takenBack }) {
  const [isTray, [result]] = [job === "tray", results];
  const pictures = frames.map((frame, index) => {
    const source = once(frame.digest, () => api.loggedView(number, index + 1));
    const marks = isTray ? namedBoxes(results) : differencesIn(result, index);
    return framed(source, frame, { marks, around: frame.box });
  });
  const facts = [
    `No. ${number}`,
    new Date(time).toLocaleString(),
    { inspect: "inspection", tray: `tray of ${results.length}` }[job],
    job === "identify" && result.label !== null && `${percent(result.probability)} sure`,
    job === "inspect" && result.label !== null && `no difference on ${checked(result)}`,
  ];
  const names = isTray
    ? kindsOf(results).map(({ status, name, parts }) =>
        element(`h3.${status}`, `${parts.length} × `, element("bdi", name)),
      )
    : [
        takenBack
          ? element("h3", element("s", verdictName(result)), " Taken back")
          : element(`h3.${toneOf(result, job)}`, element("bdi", verdictName(result))),
      ];
  return element(
    "li.card",
    element("div", ...names, element("p.quiet", facts.filter(Boolean).join(" · "))),
    element(isTray ? "div.strip.wide" : "div.strip", ...pictures),
    !isTray && (!takenBack || isReviewed(number)) && reviewOf(screen, { number, job, result }),
  );
}
