// Identifying or inspecting one part: take a picture, turn as told, until there is a verdict.

import * as api from "./api.js";
import { $, element } from "./dom.js";
import { Job } from "./job.js";
import { isReviewed, reviewOf, unreview } from "./review.js";
import { cardsOf, stageOf } from "./run-pictures.js";
import { stepOf } from "./run-steps.js";
import { station } from "./state.js";

const REFUSED = {
  empty: "No part was found in that picture, so it was not counted.",
  blurred: "That picture was blurred, so it was not counted. Let the part come to rest.",
  repeated: "That is the same picture as an earlier view, so it was not counted.",
};

export class Run extends Job {
  api = api.recognitions;
  noun = "part";

  // Where the next picture is to be taken, or null for any other side.
  get place() {
    const { result, next_view: next } = this.answer;
    const hasAngles = result?.azimuth !== null && !$("#any-side").checked;
    return !result || hasAngles ? next : null;
  }

  describe() {
    return {
      step: this.waiting ?? stepOf(this),
      stage: this.stage(),
      cards: this.sending ? [] : [this.#reviewCard(), ...cardsOf(this)],
      main: this.answer?.done ? this.next : this.capture,
      takeBack: this.frames.length > 0 && ((signal) => this.takeBack(signal)),
      form: station.about.turntable || this.answer?.done ? null : "turning-options",
    };
  }

  #reviewCard() {
    const { log_entry: number, result } = this.answer ?? {};
    return number && element("section.card", reviewOf(this, { number, job: this.name, result }));
  }

  stage() {
    return stageOf(this);
  }

  async takeBack(signal) {
    const [{ id }, number, { place }] = [this.answer, this.frames.length, this.frames.at(-1)];
    await this.insist("Undo again", signal, async (each) => {
      if (isReviewed(this.answer.log_entry)) await unreview(this.answer.log_entry, each);
      this.keep(await api.takeBack(id, number, each), this.standing ?? place?.azimuth);
      this.notice = { text: `View ${number} was taken back.` };
    });
  }

  async upload(image, signal, refuse = Object.keys(REFUSED)) {
    const [{ id }, { place }] = [this.answer, this];
    try {
      const query = { ...place, number: this.frames.length + 1, refuse };
      this.keep(await this.api.upload(id, query, image, signal));
    } catch (error) {
      if (error.status === 409) this.keep(await this.api.latest(id, signal));
      if (!(error.code in REFUSED)) throw error;
      if (error.code !== "repeated") this.keep(this.answer, place?.azimuth ?? 0);
      const anyway = error.code === "blurred" && ((next) => this.send(image, next, ["empty"]));
      this.notice = { text: REFUSED[error.code], anyway };
    }
  }
}
