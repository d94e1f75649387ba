// The enrolled parts, and removing one.

import * as api from "./api.js";
import { confirmed } from "./confirm.js";
import { $, element, fill, replace } from "./dom.js";
import { thumbnail } from "./pictures.js";
import { Screen } from "./screen.js";
import { askServer, redraw, station } from "./state.js";

const MOST_SHOWN = 60;

export class Parts extends Screen {
  constructor() {
    super("parts", "Parts");
    $("#search").oninput = redraw;
  }

  enter() {
    this.notice = null;
  }

  draw() {
    const sought = $("#search").value.trim().toLowerCase();
    const found = station.about.labels.filter((label) => label.toLowerCase().includes(sought));
    replace("#part-list", ...found.slice(0, MOST_SHOWN).map((label) => this.#card(label)));
    const more = found.length > MOST_SHOWN && `The first ${MOST_SHOWN} of ${found.length}.`;
    const none = found.length === 0 && (sought ? "No part has that name." : "No parts yet.");
    fill("#parts-notice", this.busy ? "Removing…" : (this.notice?.text ?? (more || none)));
  }

  #card(label) {
    const { editable, labels } = station.about;
    const onclick = () => this.#remove(label);
    const remove = { onclick, ariaLabel: `Remove ${label}`, disabled: this.busy };
    return element(
      "li.card",
      element("div.thumbnail", thumbnail({ label })),
      element("bdi", label),
      editable && labels.length > 1 && element("button.danger", remove, "Remove"),
    );
  }

  async #remove(label) {
    if (!(await confirmed(`Remove “${label}”? It would have to be taught again.`, "Remove")))
      return;
    this.act(async (signal) => {
      await api.remove(label, signal);
      await askServer();
      this.notice = { text: `“${label}” was removed.` };
    });
  }
}
