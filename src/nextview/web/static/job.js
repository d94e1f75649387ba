// A screen that follows one recognition or scene on the server, through reloads and failures.

import { Bench, VERDICT_READING_MS } from "./bench.js";
import { looksLikeAny } from "./glance.js";
import { once, picture } from "./pictures.js";
import { redraw, remember, remembered, station } from "./state.js";
import { Trouble } from "./words.js";

const UNMOVED = "That looks like the same picture as before, so it was not counted.";

// A subclass has `api`, `noun` and `upload(image, signal, refuse)`.
export class Job extends Bench {
  answer = null; // The server's latest.
  standing = null; // The azimuth of a picture that was not kept, where the part stands now.
  sending = null; // The picture that is being looked at.
  #previous = []; // The last picture of the verdict before.
  #resumed = false;

  get offered() {
    return station.about.jobs.includes(this.name);
  }

  get frames() {
    return this.answer?.frames ?? [];
  }

  get next() {
    const direct = () => this.startOver();
    return { label: `Next ${this.noun}`, direct, readingMs: VERDICT_READING_MS };
  }

  // What the operator is told while no answer is at hand, or null.
  get waiting() {
    if (this.sending) return { kicker: `View ${this.frames.length + 1}`, headline: "Looking…" };
    if (this.retry) {
      return {
        kicker: "No answer",
        headline: "Try again",
        detail: `Leave the ${this.noun} as it is.`,
      };
    }
    return this.busy && !this.answer ? { headline: "One moment…" } : null;
  }

  get #lost() {
    return `This ${this.noun} was left for too long, or the server restarted. Start it again.`;
  }

  view(index) {
    const { id, frames } = this.answer;
    return once(frames[index].digest, () => this.api.view(id, index + 1));
  }

  enter() {
    super.enter();
    const saved = !this.#resumed && remembered(this.name);
    this.#resumed = true;
    if (!this.busy && !this.answer?.done) this.#sayResumed();
    if (!saved) return this.begin();
    const resume = async (signal) => {
      this.keep(await this.api.latest(saved.id, signal), saved.standing);
      this.#sayResumed();
      await this.prepare(signal);
    };
    this.act((signal) => this.insist("Resume", signal, resume));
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
    const hadPictures = this.frames.length > 0;
    this.startOver();
    if (hadPictures) this.notice = { text: this.#lost };
  }

  async take(image, signal, stirred = false) {
    if (this.retry)
      throw new Trouble("The last step got no answer. Repeat it first, or start over.");
    const isNew = this.frames.length === 0 || this.answer.done;
    const earlier = this.frames.map((_, index) => this.view(index));
    // Equal parts in a fixture give equal pictures, but the camera sees them being changed.
    const previous = stirred ? [] : this.#previous;
    const unmoved = await looksLikeAny(image, earlier.length > 0 ? earlier : previous);
    signal.throwIfAborted();
    if (!unmoved) return this.send(image, signal);
    const old = `That is the same picture as the last ${this.noun}’s, so it was not counted.`;
    this.notice = { text: isNew ? old : UNMOVED, anyway: (next) => this.send(image, next) };
  }

  async send(image, signal, refuse) {
    // One without a picture has nothing to lose, and may have expired or predate an edit.
    if (this.answer?.done || (this.frames.length === 0 && !station.about.turntable)) this.#forget();
    this.sending = picture(image, "The picture that is being looked at");
    redraw();
    try {
      await this.insist("Send again", signal, async (each) => {
        if (!this.answer) await this.open(each);
        await this.upload(image, each, refuse);
      });
    } finally {
      if (!signal.aborted) this.sending = null;
    }
  }

  async open(signal) {
    const options = this.name === "inspect" ? { inspect: true } : {};
    this.keep(await this.api.start(options, signal));
  }

  keep(answer, standing = null) {
    [this.answer, this.standing] = [answer, standing];
    remember(this.name, answer && { id: answer.id, standing });
  }

  failed(error) {
    if (error.status !== 404) return super.failed(error);
    const stands = `The server no longer has this ${this.noun}, so its verdict stands.`;
    if (!this.answer?.done) this.keep(null);
    this.notice = { text: this.answer ? stands : this.#lost };
  }

  #sayResumed() {
    if (this.frames.length === 0) return;
    const check = this.answer.done ? "" : ` If the ${this.noun} was changed since, start over.`;
    this.notice = { text: `Resumed where you left off.${check}` };
  }

  #forget() {
    if (this.frames.length > 0) {
      this.#previous = this.answer.done ? [this.view(this.frames.length - 1)] : [];
    }
    if (this.answer) this.api.end(this.answer.id);
    this.keep(null);
    this.sending = null;
  }
}
