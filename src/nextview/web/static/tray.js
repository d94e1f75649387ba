// A tray: one picture, a box and a name on each part, and a count of each kind.

import * as api from "./api.js";
import { figure } from "./bench.js";
import { card, element } from "./dom.js";
import { Job } from "./job.js";
import { kindsOf, namedBoxes } from "./kinds.js";
import { framed, thumbnail } from "./pictures.js";
import { NOT_LOGGED, counted } from "./words.js";

export class Tray extends Job {
  api = api.scenes;
  noun = "tray";

  describe() {
    const main = this.answer?.done ? this.next : this.capture;
    if (!this.answer?.done) {
      const detail = "Spread the parts so that none touch, and take a picture from above.";
      const hint = "Drop a photo of the tray here, or use the camera.";
      return {
        main,
        step: this.waiting ?? { kicker: "Ready", headline: "Show the tray", detail },
        stage: { hint, figures: this.sending ? [figure(this.sending)] : [] },
      };
    }
    const { results, frames } = this.answer;
    const marked = framed(this.view(0), frames[0], { marks: namedBoxes(results), alt: "The tray" });
    return {
      main,
      step: outcome(this.answer),
      stage: { figures: [figure(marked)], fixed: true },
      cards: [card("counts", "Counts", kindsOf(results).map(row))],
    };
  }

  async upload(image, signal) {
    this.keep(await this.api.upload(this.answer.id, {}, image, signal));
  }
}

function outcome({ results, log_entry: entry }) {
  if (results.length === 0) {
    const detail = "Use a plain backdrop that the parts stand out from.";
    return { status: "ambiguous", kicker: "Tray", headline: "No part was found", detail };
  }
  const unnamed = results.filter(({ label }) => label === null).length;
  const boxed = "Check that every part has a box of its own.";
  return {
    status: unnamed ? "ambiguous" : "identified",
    kicker: `${counted(results.length, "part")} found`,
    headline: unnamed ? `${results.length - unnamed} named, ${unnamed} not` : "All named",
    detail: unnamed ? `${boxed} Show those without a name alone, under Identify.` : boxed,
    flag: entry === null && NOT_LOGGED,
  };
}

function row({ status, name, ink, parts }) {
  const item = element(
    "li",
    status === "identified" ? element("div.thumbnail", thumbnail({ label: name })) : element("div"),
    element("bdi.label", name),
    element("span.count", `${parts.length}`),
  );
  item.style.setProperty("--ink", ink);
  return item;
}
