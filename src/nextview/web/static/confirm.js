// The question before a step that cannot be taken back.

import { $, fill } from "./dom.js";
import { Guarded } from "./presses.js";

const dialog = $("dialog");
const [agree, instead] = ["#agree", "#instead"].map((id) => new Guarded($(id)));

// Gives `yes` or the `milder` choice, or "" for Cancel.
export function confirmed(question, yes, milder = null) {
  fill("#question", question);
  fill("#agree", yes);
  fill("#instead", milder);
  dialog.returnValue = "";
  dialog.showModal();
  agree.offer(Symbol(), () => dialog.close(yes));
  instead.offer(Symbol(), () => dialog.close(milder));
  return new Promise((resolve) => (dialog.onclose = () => resolve(dialog.returnValue)));
}
