// One tab of the page. It does one thing at a time, and can be told to give that up.

import { redraw, station } from "./state.js";
import { explained } from "./words.js";

export class Screen {
  notice = null; // {text}, and perhaps `anyway`: an action that overrules it.
  #work = null;

  constructor(name, title) {
    Object.assign(this, { name, title });
  }

  get busy() {
    return this.#work !== null;
  }

  get offered() {
    return true;
  }

  // When its tab is opened.
  enter() {}

  // When the server is found to have been started anew.
  serverRestarted() {}

  async act(action) {
    if (this.busy) return;
    const work = (this.#work = new AbortController());
    this.notice = null;
    redraw();
    try {
      await action(work.signal);
    } catch (error) {
      if (work.signal.aborted) return;
      if (error.status === 401) station.locked = true;
      else this.failed(error);
    }
    if (this.#work === work) this.#work = null;
    redraw();
  }

  giveUp() {
    this.#work?.abort();
    this.#work = this.notice = null;
  }

  failed(error) {
    this.notice = { text: explained(error) };
  }
}
