// A run on the server's virtual turntable, which the page turns in place of the operator.

import * as api from "./api.js";
import { drawStage, figure } from "./bench.js";
import { picture } from "./pictures.js";
import { Run } from "./run.js";

const DEGREES_PER_SECOND = 140;

export class TurntableRun extends Run {
  #seen = null;

  get capture() {
    if (!this.answer) return this.next;
    const look = async (signal) => this.send(await this.#turn(signal), signal, []);
    return { label: this.answer.turn?.degrees ? "Turn and look" : "Look", action: look };
  }

  stage() {
    if (this.answer?.done) return super.stage();
    const figures = this.answer && this.#seen ? [figure(this.#seen)] : [];
    return { figures, fixed: true, badge: "Virtual turntable" };
  }

  begin() {
    if (this.answer) return;
    this.#seen = null;
    this.act(async (signal) => {
      await this.open(signal);
      await this.prepare(signal);
    });
  }

  prepare(signal) {
    return this.#show(this.frames.at(-1)?.place ?? this.answer.next_view, signal);
  }

  async takeBack(signal) {
    await super.takeBack(signal);
    this.keep(this.answer);
    await this.prepare(signal);
  }

  // Plays the turn that leads to the next view, and gives the frame at its end.
  async #turn(signal) {
    const { next_view: view, turn } = this.answer;
    const still = matchMedia("(prefers-reduced-motion: reduce)").matches;
    const degrees = turn && !still ? turn.degrees : 0;
    const sign = turn?.direction === "clockwise" ? 1 : -1;
    const began = performance.now();
    for (;;) {
      const left = Math.max(0, degrees - (DEGREES_PER_SECOND * (performance.now() - began)) / 1000);
      const frame = await this.#show({ ...view, azimuth: view.azimuth - sign * left }, signal);
      if (left === 0) return frame;
    }
  }

  async #show(view, signal) {
    const frame = await api.turntable(this.answer.id, view, signal);
    const seen = picture(frame, "The part on the virtual turntable");
    await seen.shown;
    signal.throwIfAborted();
    this.#seen = seen;
    if (document.body.dataset.screen === this.name) drawStage(this.stage());
    return frame;
  }
}
