// Identifying or inspecting one part: take a picture, turn as told, until there is a verdict.

import * as api from "./api.js";
import { Bench, VERDICT_READING_MS } from "./bench.js";
import { $ } from "./dom.js";
import { looksLikeAny } from "./glance.js";
import { picture } from "./pictures.js";
import { cardsOf, stageOf, viewOf } from "./run-pictures.js";
import { stepOf } from "./run-steps.js";
import { redraw, remember, remembered, station } from "./state.js";
import { Trouble } from "./words.js";

const REFUSED = {
  empty: "No part was found in that picture, so it was not counted.",
  blurred: "That picture was blurred, so it was not counted. Let the part come to rest.",
  repeated: "That is the same picture as an earlier view, so it was not counted.",
};
const UNMOVED = "That looks like the same picture as before, so it was not counted.";
const OLD_PART = "That is the same picture as the last part’s, so it was not counted.";
const LOST = "This part was left for too long, or the server restarted. Start it again.";

export class Run extends Bench {
  answer = null; // The server's latest.
  standing = null; // The azimuth of a picture that was not kept, where the part stands now.
  sending = null; // The picture that is being looked at.
  #lastPart = []; // The previous part's last picture.
  #resumed = false;

  get offered() {
    return station.about.jobs.includes(this.name);
  }

  get frames() {
    return this.answer?.frames ?? [];
  }

  // Where the next picture is to be taken, or null for any other side.
  get place() {
    const { result, next_view: next } = this.answer;
    const hasAngles = result?.azimuth !== null && !$("#any-side").checked;
    return !result || hasAngles ? next : null;
  }

  enter() {
    super.enter();
    const saved = !this.#resumed && remembered(this.name);
    this.#resumed = true;
    if (!saved) return this.begin();
    const resume = async (signal) => {
      this.keep(await api.latest(saved.id, signal), saved.standing);
      if (this.frames.length > 0) {
        const check = this.answer.done ? "" : " If the part was changed since, start over.";
        this.notice = { text: `Resumed where you left off.${check}` };
      }
      await this.prepare(signal);
    };
    this.act((signal) => this.insist("Resume", signal, resume));
  }

  describe() {
    const next = {
      label: "Next part",
      direct: () => this.startOver(),
      readingMs: VERDICT_READING_MS,
    };
    return {
      step: stepOf(this),
      stage: this.stage(),
      cards: this.sending ? [] : cardsOf(this.answer),
      main: this.answer?.done ? next : this.capture,
      takeBack: this.frames.length > 0 && ((signal) => this.takeBack(signal)),
      form: station.about.turntable || this.answer?.done ? null : "turning-options",
    };
  }

  stage() {
    return stageOf(this);
  }

  // Hooks for a table that the page turns itself.
  begin() {}
  async prepare() {}

  startOver() {
    this.giveUp();
    this.#forget();
    this.begin();
    redraw();
  }

  serverRestarted() {
    // A verdict stays true, and is left to be read.
    if (!this.answer || this.answer.done) return;
    const lost = this.frames.length > 0;
    this.startOver();
    if (lost) this.notice = { text: LOST };
  }

  async take(image, signal, stirred = false) {
    if (this.retry)
      throw new Trouble("The last step got no answer. Repeat it first, or start over.");
    const isNew = this.frames.length === 0 || this.answer.done;
    const earlier = this.frames.map((_, index) => viewOf(this.answer, index));
    // Equal parts in a fixture give equal pictures, but the camera sees them being changed.
    const lastPart = stirred ? [] : this.#lastPart;
    const unmoved = await looksLikeAny(image, earlier.length > 0 ? earlier : lastPart);
    signal.throwIfAborted();
    if (!unmoved) return this.send(image, signal);
    this.notice = { text: isNew ? OLD_PART : UNMOVED, anyway: (next) => this.send(image, next) };
  }

  async send(image, signal, refuse = Object.keys(REFUSED)) {
    // One without a picture has nothing to lose, and may have expired or predate an edit.
    if (this.answer?.done || (this.frames.length === 0 && !station.about.turntable)) this.#forget();
    this.sending = picture(image, "The picture that is being looked at");
    redraw();
    try {
      await this.insist("Send again", signal, (each) => this.#upload(image, each, refuse));
    } finally {
      if (!signal.aborted) this.sending = null;
    }
  }

  async takeBack(signal) {
    const [{ id }, number, { place }] = [this.answer, this.frames.length, this.frames.at(-1)];
    await this.insist("Undo again", signal, async (each) => {
      this.keep(await api.takeBack(id, number, each), this.standing ?? place?.azimuth);
      this.notice = { text: `View ${number} was taken back.` };
    });
  }

  async open(signal) {
    this.keep(await api.start({ inspect: this.name === "inspect" }, signal));
  }

  keep(answer, standing = null) {
    [this.answer, this.standing] = [answer, standing];
    remember(this.name, answer && { id: answer.id, standing });
  }

  failed(error) {
    if (error.status !== 404) return super.failed(error);
    const gone = "The server no longer has this part, so its verdict stands.";
    if (this.answer?.done) return (this.notice = { text: gone });
    this.keep(null);
    this.notice = { text: LOST };
  }

  async #upload(image, signal, refuse) {
    if (!this.answer) await this.open(signal);
    const [{ id }, { place }] = [this.answer, this];
    try {
      const query = { ...place, number: this.frames.length + 1, refuse };
      this.keep(await api.upload(id, query, image, signal));
    } catch (error) {
      if (error.status === 409) this.keep(await api.latest(id, signal));
      if (!(error.code in REFUSED)) throw error;
      if (error.code !== "repeated") this.keep(this.answer, place?.azimuth ?? 0);
      const anyway = error.code === "blurred" && ((next) => this.send(image, next, ["empty"]));
      this.notice = { text: REFUSED[error.code], anyway };
    }
  }

  #forget() {
    if (this.frames.length > 0) {
      this.#lastPart = this.answer.done ? [viewOf(this.answer, this.frames.length - 1)] : [];
    }
    if (this.answer) api.end(this.answer.id);
    this.keep(null);
    this.sending = null;
  }
}
