// What all screens share. The page is drawn from state alone, whenever `redraw` is called.

import * as api from "./api.js";
import { NO_ANSWER, explained } from "./words.js";

export const station = {
  about: null, // The server's latest description of itself.
  offline: null, // Why it cannot be reached.
  locked: false, // It wants its token.
};

export const redraw = () => dispatchEvent(new Event("redraw"));

let [lastQuestion, lastAnswered] = [0, 0]; // Answers may overtake each other.

export async function askServer() {
  const question = ++lastQuestion;
  const news = await api.about().then(
    (about) => ({ about, offline: null, locked: false }),
    (error) => {
      const why = { 401: null, 403: explained(error) };
      return {
        locked: error.status === 401,
        offline: error.status in why ? why[error.status] : NO_ANSWER,
      };
    },
  );
  if (question < lastAnswered) return;
  lastAnswered = question;
  const before = { ...station };
  Object.assign(station, news);
  if (before.about && before.about.started !== station.about.started) {
    dispatchEvent(new CustomEvent("restarted", { detail: before.about }));
  }
  if (JSON.stringify(before) !== JSON.stringify(station)) redraw();
}

// What survives a reload of this tab.
export const remembered = (key) => JSON.parse(sessionStorage.getItem(key));
export const remember = (key, value) => sessionStorage.setItem(key, JSON.stringify(value));
