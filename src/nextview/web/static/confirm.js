// The question before a step that cannot be taken back.

import { $ } from "./dom.js";
import { Guarded } from "./presses.js";

const dialog = $("dialog");
const agree = new Guarded($("#agree"));

export function confirmed(question, yes) {
  $("#question").textContent = question;
  $("#agree").textContent = yes;
  dialog.returnValue = "";
  dialog.showModal();
  agree.offer(Symbol(), () => dialog.close("yes"));
  return new Promise((resolve) => (dialog.onclose = () => resolve(dialog.returnValue === "yes")));
}
