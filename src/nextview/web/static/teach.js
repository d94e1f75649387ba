// Teaching a part from pictures of any sides, or from a CAD file.

import * as api from "./api.js";
import { Bench, VERDICT_READING_MS, figure } from "./bench.js";
import { confirmed } from "./confirm.js";
import { $, card, element } from "./dom.js";
import { looksLikeAny } from "./glance.js";
import { picture, thumbnail } from "./pictures.js";
import { Guarded } from "./presses.js";
import { askServer, redraw, station } from "./state.js";
import { Trouble, cause, counted, noticed, taughtFrom } from "./words.js";

const CAD = [".stl", ".obj", ".ply", ".glb", ".gltf", ".3mf", ".step", ".stp"];
const COMPANIONS = [".mtl", ".bin"];
const PICTURE = /\.(jpe?g|jfif|png|webp|bmp|gif|tiff?|hei[cf]|avif|p[pgn]m|tga)$/i;
const [ENOUGH, FEW] = [12, 5];
const SAME = "That is the same picture as before, so it was left out.";
const endsIn = ({ name }, suffixes) => suffixes.some((each) => name.toLowerCase().endsWith(each));
const isCad = (file) => endsIn(file, CAD);
const isUsable = (file) =>
  file.type.startsWith("image/") ||
  PICTURE.test(file.name) ||
  endsIn(file, [...CAD, ...COMPANIONS]);
const mebibytes = (bytes) => `${Number((bytes / 2 ** 20).toPrecision(3))} MiB`;

const FAILURES = {
  empty: () => "No part was found in these pictures. Take them on a plain backdrop.",
  unreadable: (error) => `${cause(error)} Leave it out.`,
  mesh: (error) => `${cause(error)} Export the part as one STL or STEP file.`,
  missing: (error) => `${cause(error)} Drop that file here too.`,
  name: () => 'Give each file a short name, without / \\ : * ? " < > or |.',
  taken: () => "That name has just been taken. Choose another, or teach again to replace it.",
};

export class Teach extends Bench {
  accepts = ["image/*", ...COMPANIONS, ...CAD].join();
  takesMany = true;
  #files = [];
  #previews = new WeakMap();
  #teaching = null; // The label, while the server works on it.
  #taught = null;
  #suggested = null; // The name that came from a file, and goes with it.
  #extending = null; // The part that Parts asked to add to.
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

  addTo(label) {
    if (!this.busy) $("#label").value = this.#extending = label;
    location.hash = this.name;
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
      takeBack: this.#files.length > 0 && (() => this.#leaveOut(this.#files.at(-1))),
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
    if (this.#teaching !== null) return this.#stop();
    const count = this.#files.length;
    if (count > 2 && !(await confirmed(`Throw away this part’s ${count} pictures?`, "Throw away")))
      return;
    this.giveUp();
    [this.#files, this.#extending, this.#taught, $("#label").value] = [[], null, null, ""];
    redraw();
  }

  // Without a question, since the server would finish while that was read.
  #stop() {
    this.giveUp();
    const text = `Stopped. Nothing was changed, unless “${this.#teaching}” had just been saved.`;
    [this.#teaching, this.notice] = [null, { text }];
    redraw();
  }

  #leaveOut(file) {
    this.#files = this.#files.filter((each) => each !== file);
    if (isCad(file) && $("#label").value === this.#suggested) $("#label").value = "";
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
    } else if (!isUsable(file)) {
      const fix = "Use JPEG or PNG pictures, or export the part as STEP or STL.";
      this.notice = { text: `${file.name} is no picture or CAD file that can be read. ${fix}` };
    } else if (isCad(file) && this.#mesh) {
      throw new Trouble("A part has one CAD file. Teach one part at a time.");
    } else {
      if (isCad(file) && !$("#label").value)
        $("#label").value = this.#suggested = file.name.replace(/\.[^.]*$/, "");
      this.#add(file);
    }
  }

  #add(file) {
    // The second click of a pair would hit the picture that moved up.
    const onclick = ({ detail }) => detail < 2 && this.act(() => this.#leaveOut(file));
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
    if (this.#extending === $("#label").value) {
      const detail = "Add pictures of a good part, then press Teach. It keeps what it has.";
      return { kicker: `${counted(count, "picture")} to add`, headline: this.#extending, detail };
    }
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
    this.act(async (signal) => {
      this.#checkSize();
      const how = await this.#how(label, signal);
      if (!how) return;
      this.#teaching = label;
      redraw();
      try {
        const [isMesh, units] = [Boolean(this.#mesh), (this.#mesh && $("#units").value) || null];
        const lesson = await api.teach({ label, units, ...how }, this.#files, signal);
        const part = await api.part(label, signal);
        await askServer();
        signal.throwIfAborted();
        this.#taught = { lesson, part, isMesh, isAdded: how.extend };
        [this.#files, this.#extending, $("#label").value] = [[], null, ""];
      } finally {
        if (!signal.aborted) this.#teaching = null;
      }
    });
  }

  #checkSize() {
    const total = this.#files.reduce((sum, { size }) => sum + size, 0);
    const most = station.about.lesson_bytes;
    if (total <= most) return;
    const sizes = `These files have ${mebibytes(total)} together, and the limit is ${mebibytes(most)}.`;
    const fix = this.#mesh ? "Export a coarser mesh." : "Teach some now, and add the rest after.";
    throw new Trouble(`${sizes} ${fix}`);
  }

  // What becomes of a part that has this name, or null if the operator cancels.
  async #how(label, signal) {
    if (!station.about.labels.includes(label)) return {};
    const part = await api.part(label, signal);
    const canAdd = !(part.mesh && this.#mesh);
    if (canAdd && label === this.#extending) return { extend: true };
    const question = `“${label}” is already enrolled. Replacing it loses ${taughtFrom(part)}.`;
    const choice = await confirmed(question, "Replace", canAdd && "Add to it");
    return choice ? { [choice === "Replace" ? "replace" : "extend"]: true } : null;
  }
}

function taught({ lesson, part, isMesh, isAdded }) {
  const { label, mesh, photos } = part;
  const cutOut = (name) => element("li.thumbnail", { title: name }, thumbnail({ label, name }));
  const added = photos.slice(photos.length - lesson.photos);
  const source = isMesh ? "CAD" : counted(added.length, "picture");
  const isWeak = !mesh && photos.length < FEW;
  const details = [
    isAdded && `It now has ${taughtFrom(part)}.`,
    isWeak && `That is too few to rely on. Add more under Parts: ${ENOUGH} are best.`,
    added.length > 0 && "Check that each cut-out shows the whole part, and nothing else.",
  ];
  return {
    step: {
      status: isWeak || (!isMesh && added.length === 0) ? "ambiguous" : "identified",
      kicker: `${isAdded ? "Added" : "Taught from"} ${source}`,
      headline: label,
      detail: details.filter(Boolean).join(" "),
      flag: noticed(lesson.notices),
    },
    stage: { figures: [figure(thumbnail({ label, name: added[0] }))], fixed: true },
    cards: [card("photos", "Cut-outs", added.map(cutOut))],
  };
}
