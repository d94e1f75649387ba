// Teaching a part from pictures of any sides, or from a CAD file.

import * as api from "./api.js";
import { Bench, VERDICT_READING_MS, figure } from "./bench.js";
import { confirmed } from "./confirm.js";
import { $, card, element } from "./dom.js";
import { looksLikeAny } from "./glance.js";
import { picture, thumbnail } from "./pictures.js";
import { Guarded } from "./presses.js";
import { askServer, redraw, station } from "./state.js";
import { Trouble, cause, counted } from "./words.js";

const CAD = [".stl", ".obj", ".ply", ".glb", ".gltf", ".3mf", ".step", ".stp"];
const ENOUGH = 12;
const SAME = "That is the same picture as before, so it was left out.";
const isCad = ({ name }) => CAD.some((suffix) => name.toLowerCase().endsWith(suffix));

const FAILURES = {
  empty: () => "No part was found in these pictures. Take them on a plain backdrop.",
  unreadable: (error) => `${cause(error)} Leave it out.`,
  mesh: (error) => `${cause(error)} Export the part as one STL or STEP file.`,
  name: () => 'Give a part from CAD a short name, without / \\ : * ? " < > or |.',
  taken: () => "That name has just been taken. Choose another, or teach again to replace it.",
};

export class Teach extends Bench {
  accepts = ["image/*", ".mtl", ".bin", ...CAD].join();
  takesMany = true;
  #files = [];
  #previews = new WeakMap();
  #teaching = null; // The label, while the server works on it.
  #taught = null;
  #button = new Guarded($("#teach-it"));

  constructor() {
    super("teach", "Teach");
    $("#label").addEventListener("keydown", ({ key, repeat, timeStamp }) => {
      if (key === "Enter" && !repeat) this.#button.press(timeStamp);
    });
    addEventListener("beforeunload", (event) => this.#files.length > 0 && event.preventDefault());
  }

  get offered() {
    return station.about.editable;
  }

  enter() {
    super.enter();
    this.#taught = null; // It may have been removed since.
  }

  get #mesh() {
    return this.#files.find(isCad);
  }

  describe() {
    const another = {
      label: "Teach another",
      direct: () => this.startOver(),
      readingMs: VERDICT_READING_MS,
    };
    if (this.#taught) return { ...taught(this.#taught), main: another };
    const photos = this.#mesh ? [] : this.#files;
    const stage = this.#mesh
      ? { hint: this.#files.map(({ name }) => name).join(", "), fixed: true }
      : {
          hint: "Drop photos of one part here, or its CAD file, or use the camera.",
          figures: photos.slice(-1).map((file) => figure(picture(file))),
        };
    return {
      step: this.#step(),
      stage,
      cards: [
        card(
          "photos",
          "Pictures",
          photos.map((file) => this.#previews.get(file)),
        ),
      ],
      main: this.#mesh ? { label: "Teach", direct: () => this.#teach() } : this.capture,
      takeBack: this.#files.length > 0 && (() => this.#files.pop()),
      form: "lesson",
    };
  }

  draw() {
    super.draw();
    $("#units-field").hidden = !this.#mesh;
    $("#teach-it").hidden = Boolean(this.#mesh);
    $("#label").disabled = this.#teaching !== null;
    const ready = this.#files.length > 0 && !this.busy;
    this.#button.offer("teach", ready && (() => this.#teach()));
  }

  async startOver() {
    const [unfinished, count] = [this.#teaching, this.#files.length];
    if (count > 2 && !(await confirmed(`Throw away this part’s ${count} pictures?`, "Throw away")))
      return;
    this.giveUp();
    [this.#files, this.#teaching, this.#taught, $("#label").value] = [[], null, null, ""];
    if (unfinished)
      this.notice = { text: `The server may still finish “${unfinished}”. See Parts.` };
    redraw();
  }

  async take(image, signal) {
    this.#taught = null;
    if (image instanceof File) return this.#addFile(image);
    const name = `picture ${this.#files.length + 1}`;
    const add = () => this.#add(new File([image], name, { type: image.type }));
    const unmoved = await looksLikeAny(image, this.#files.slice(-1));
    signal.throwIfAborted();
    if (unmoved) this.notice = { text: SAME, anyway: add };
    else add();
  }

  failed(error) {
    if (error.code in FAILURES) this.notice = { text: FAILURES[error.code](error) };
    else super.failed(error);
  }

  #addFile(file) {
    if (this.#files.some(({ name, size }) => name === file.name && size === file.size)) {
      this.notice = { text: SAME };
    } else if (isCad(file) && this.#mesh) {
      throw new Trouble("A part has one CAD file. Teach one part at a time.");
    } else {
      if (isCad(file)) $("#label").value ||= file.name.replace(/\.[^.]*$/, "");
      this.#add(file);
    }
  }

  #add(file) {
    // The second click of a pair would hit the picture that moved up.
    const leaveOut = () => (this.#files = this.#files.filter((each) => each !== file));
    const onclick = ({ detail }) => detail < 2 && this.act(leaveOut);
    const remove = { onclick, ariaLabel: `Leave out ${file.name}` };
    this.#files.push(file);
    this.#previews.set(
      file,
      element("li.thumbnail", picture(file, file.name), element("button", remove, "×")),
    );
  }

  #step() {
    if (this.#teaching !== null) {
      return { kicker: "Teaching", headline: this.#teaching, detail: "This may take a minute." };
    }
    if (this.#mesh) {
      const detail = "The CAD file alone is taught. Pictures serve only as its textures.";
      return {
        kicker: "CAD file",
        headline: "Name it, and teach",
        detail: this.#files.length > 1 && detail,
      };
    }
    const count = this.#files.length;
    if (count === 0) {
      const detail = `Take ${ENOUGH} or more pictures of it on a plain backdrop, from every side.`;
      return { kicker: "Teach", headline: "Show a good part", detail };
    }
    const [headline, detail] =
      count < ENOUGH
        ? ["Show another side", `${ENOUGH} or more pictures are best.`]
        : ["Name it, and teach", "Or add pictures of sides that are missing."];
    return { kicker: counted(count, "picture"), headline, detail };
  }

  async #teach() {
    const label = $("#label").value.trim().normalize();
    if (!label) {
      this.notice = { text: "Give the part a name first." };
      $("#label").focus();
      return redraw();
    }
    const replace = station.about.labels.includes(label);
    if (replace && !(await confirmed(`“${label}” is already enrolled. Replace it?`, "Replace")))
      return;
    this.#teaching = label;
    this.act(async (signal) => {
      try {
        const [given, units] = [this.#files.length, (this.#mesh && $("#units").value) || null];
        const lesson = await api.teach({ label, replace, units }, this.#files, signal);
        await askServer();
        signal.throwIfAborted();
        [this.#taught, this.#files, $("#label").value] = [{ ...lesson, given }, [], ""];
      } finally {
        if (!signal.aborted) this.#teaching = null;
      }
    });
  }
}

function taught({ label, photos, given }) {
  const cutOut = (_, photo) => element("li.thumbnail", thumbnail({ label, photo }));
  const check = "Check that each cut-out shows the whole part, and nothing else.";
  const missed = photos > 0 && given - photos;
  return {
    step: {
      status: "identified",
      kicker: `Taught from ${photos ? counted(photos, "picture") : "CAD"}`,
      headline: label,
      detail: photos > 0 && check,
      flag: missed && `No part was found in ${counted(missed, "other picture")}.`,
    },
    stage: { figures: [figure(thumbnail({ label }))], fixed: true },
    cards: [card("photos", "Cut-outs", Array.from({ length: photos }, cutOut))],
  };
}
