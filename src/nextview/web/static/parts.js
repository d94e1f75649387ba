// The enrolled parts, what each was taught from, and edits to them.

import * as api from "./api.js";
import { confirmed } from "./confirm.js";
import { $, element, fill, replace } from "./dom.js";
import { thumbnail } from "./pictures.js";
import { Screen } from "./screen.js";
import { askServer, redraw, station } from "./state.js";
import { taughtFrom } from "./words.js";

const MOST_SHOWN = 60;

export class Parts extends Screen {
  #part = null; // The one that is open.

  constructor(teach) {
    super("parts", "Parts");
    $("#search").oninput = redraw;
    $("#all-parts").onclick = () => this.act(() => this.enter());
    $("#add-pictures").onclick = () => teach.addTo(this.#part.label);
    $("#rename").onsubmit = (event) => {
      event.preventDefault();
      const [{ label }, to] = [this.#part, $("#new-label").value.trim().normalize()];
      if (to) this.#edit((signal) => api.rename(label, to, signal), `Renamed to “${to}”.`, to);
    };
  }

  enter() {
    this.notice = this.#part = null;
  }

  draw() {
    if (!station.about.labels.includes(this.#part?.label) && !this.busy) this.#part = null;
    $("#part").hidden = !this.#part;
    $("#part-list").hidden = $("#search").hidden = Boolean(this.#part);
    const note = this.#part ? this.#drawPart() : this.#drawAll();
    fill("#parts-notice", this.busy ? "One moment…" : (this.notice?.text ?? note));
  }

  failed(error) {
    if (error.code === "taken") this.notice = { text: "Another part has that name." };
    else super.failed(error);
  }

  #drawAll() {
    const sought = $("#search").value.trim().toLowerCase();
    const found = station.about.labels.filter((label) => label.toLowerCase().includes(sought));
    replace("#part-list", ...found.slice(0, MOST_SHOWN).map((label) => this.#card(label)));
    if (found.length === 0) return sought ? "No part has that name." : "No parts yet.";
    if (found.length > MOST_SHOWN) return `The first ${MOST_SHOWN} of ${found.length}.`;
    return "Press a part’s picture to open it.";
  }

  #drawPart() {
    const [{ label, mesh, photos }, { editable }] = [this.#part, station.about];
    $("#new-label").readOnly = !editable;
    $("#add-pictures").hidden = $("#rename button").hidden = !editable;
    fill("#part-source", `Taught from ${taughtFrom(this.#part)}.`);
    const cutOut = (name) => {
      const drop = { onclick: () => this.#drop(name), ariaLabel: `Drop ${name}` };
      return element(
        "li",
        element("div.thumbnail", thumbnail({ label, name })),
        element("bdi", name),
        editable && (mesh || photos.length > 1) && element("button", drop, "×"),
      );
    };
    const shape = element("li", element("div.thumbnail", thumbnail({ label })), "CAD");
    replace("#cut-outs", mesh && shape, ...photos.map(cutOut));
    return null;
  }

  #card(label) {
    const open = () => this.act((signal) => this.#open(label, signal));
    const onclick = () => this.#remove(label);
    const remove = { onclick, ariaLabel: `Remove ${label}`, disabled: this.busy };
    return element(
      "li.card",
      element(
        "button.thumbnail",
        { onclick: open, ariaLabel: `Open ${label}` },
        thumbnail({ label }),
      ),
      element("bdi", label),
      station.about.editable && element("button.danger", remove, "Remove"),
    );
  }

  async #open(label, signal) {
    this.#part = await api.part(label, signal);
    $("#new-label").value = label;
  }

  async #drop(name) {
    const { label } = this.#part;
    if (this.busy || !(await confirmed(`Drop “${name}” from “${label}”?`, "Drop"))) return;
    this.#edit((signal) => api.removePhoto(label, name, signal), `“${name}” was dropped.`, label);
  }

  async #remove(label) {
    if (!(await confirmed(`Remove “${label}”? It would have to be taught again.`, "Remove")))
      return;
    this.#edit((signal) => api.remove(label, signal), `“${label}” was removed.`);
  }

  #edit(change, text, thenOpen = null) {
    this.act(async (signal) => {
      await change(signal);
      if (thenOpen !== null) await this.#open(thenOpen, signal);
      await askServer();
      this.notice = { text };
    });
  }
}
