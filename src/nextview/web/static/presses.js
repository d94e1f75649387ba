// A press counts only if it began after its button's offer had been on screen long enough to read.

export const READING_MS = 700;
// Presses that follow each other this closely are one, however long they go on.
const BURST_MS = 500;

export class Guarded {
  #button;
  #offered = null;
  #action = null;
  #readAt = Infinity;
  #began = null;
  #timer;

  constructor(button) {
    this.#button = button;
    const begin = (event) => (this.#began = event.timeStamp);
    button.addEventListener("pointerdown", begin);
    button.addEventListener("keydown", (event) => {
      if (!event.repeat && [" ", "Enter"].includes(event.key)) begin(event);
    });
    button.addEventListener("click", (event) => this.press(this.#began ?? event.timeStamp));
  }

  // `step` tells one offer from the next. Without an `action` the button does nothing.
  offer(step, action, readingMs = READING_MS) {
    const offered = action ? step : null;
    this.#action = action;
    if (offered === this.#offered && action) return;
    this.#offered = offered;
    this.#waitUntil(action ? performance.now() + readingMs : Infinity);
  }

  press(began) {
    this.#began = null;
    if (began >= this.#readAt) this.#action();
    else this.#waitUntil(Math.max(this.#readAt, performance.now() + BURST_MS));
  }

  // Not `disabled`, which would take the focus away.
  #waitUntil(time) {
    this.#readAt = time;
    this.#button.setAttribute("aria-disabled", true);
    clearTimeout(this.#timer);
    if (time === Infinity) return;
    const enable = () => this.#button.removeAttribute("aria-disabled");
    this.#timer = setTimeout(enable, Math.ceil(time - performance.now()) + 1);
  }
}
