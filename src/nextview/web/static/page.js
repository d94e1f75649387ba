// The operator's loop: take a picture, turn as told, until there is a verdict.

import * as api from "./api.js";
import * as show from "./show.js";
import { $ } from "./show.js";
import { camera, showPhoto, turnTable } from "./sources.js";

let virtual = false;
let answer = null; // The latest, of the open recognition.
let unanswered = null; // A frame that the server may have counted, so it must go again as it is.
let busy = false;

function forget() {
  if (answer) api.end(answer.id);
  answer = unanswered = null;
}

async function restart() {
  forget();
  show.beginning(virtual);
  if (virtual) await turnTable((answer = await api.start()));
  else if (!camera.live) show.stage("#placeholder", null);
}

async function submit(image) {
  answer ??= await api.start();
  const { id, next_view: from, result: before } = answer;
  unanswered = null;
  try {
    answer = await api.upload(id, from, image);
  } catch (error) {
    if (error.status === 0) unanswered = image;
    throw error;
  }
  const { result, done } = answer;
  if (done) show.verdict(result, from);
  else show.progress(answer, from);
  if (result.views !== before?.views) await show.addView(result, from, image);
  if (result.frame !== "empty") await show.candidates(result, from);
  if (done) show.evidence(await api.evidence(id), result.status);
}

// What the main button says and does now.
function nextAction() {
  if (unanswered) return ["Send again", () => submit(unanswered)];
  if (answer?.done || (virtual && !answer)) return ["Next part", restart];
  if (virtual) {
    return [answer.turn ? "Turn and look" : "Look", async () => submit(await turnTable(answer))];
  }
  if (camera.live) return ["Take picture", async () => submit(await camera.grab())];
  return ["Start camera", camera.start];
}

async function addPhoto(files) {
  if (virtual || files.length === 0) return;
  if (files.length > 1) throw new Error("Add one photo at a time, each after the turn asked for.");
  if (answer?.done) await restart();
  await showPhoto(files[0]);
  await submit(files[0]);
}

async function connect() {
  const about = await api.about();
  virtual = about.turntable;
  $("#about").textContent = `${show.counted(about.labels.length, "part")} enrolled`;
  $("#stage").classList.toggle("virtual", virtual);
  $("#choose").hidden = virtual;
  $("#sign-in").hidden = true;
  $("main").hidden = false;
  await restart();
}

// One thing at a time, with any failure put on the page.
async function act(action) {
  if (busy) return;
  document.body.classList.toggle("busy", (busy = true));
  show.error(null);
  try {
    await action();
  } catch (error) {
    if (error.status === 401) {
      if (!$("#sign-in").hidden) show.error("That is not the token.");
      $("main").hidden = true;
      $("#sign-in").hidden = false;
      $("#token").select();
    } else if (error.status === 404) {
      forget();
      show.beginning(virtual);
      show.error("This part was left for too long, or the server restarted. Start it again.");
    } else {
      show.error(error.message);
    }
  }
  $("#go span").textContent = nextAction()[0];
  document.body.classList.toggle("busy", (busy = false));
}

function offer(files) {
  if (busy) show.error("That photo came before the last was answered. Add it again.");
  else act(() => addPhoto(files));
}

$("#go").onclick = () => act(nextAction()[1]);
$("#restart").onclick = () => act(restart);
$("#choose").onclick = () => $("#file").click();
$("#file").onchange = ({ target }) => {
  const files = [...target.files];
  target.value = ""; // Or else choosing the same file again would do nothing.
  offer(files);
};
$("#sign-in").onsubmit = (event) => {
  event.preventDefault();
  api.useToken($("#token").value);
  act(connect);
};

// A click leaves the focus on its button, where Space would press that one again.
for (const button of [$("#restart"), $("#choose")]) {
  button.addEventListener("click", () => $("#go").focus({ preventScroll: true }));
}

addEventListener("keydown", (event) => {
  const button = { " ": "#go", n: "#restart", p: "#choose" }[event.key.toLowerCase()];
  const modified = event.ctrlKey || event.metaKey || event.altKey;
  const pressesFocused = event.key === " " && event.target.matches("button");
  if (!button || modified || pressesFocused || !$(button).offsetParent) return;
  event.preventDefault();
  if (!event.repeat) $(button).click();
});

for (const type of ["dragover", "dragleave", "drop"]) {
  addEventListener(type, (event) => {
    event.preventDefault();
    document.body.classList.toggle("dragging", type === "dragover" && !virtual);
    if (type === "drop") offer([...event.dataTransfer.files]);
  });
}

addEventListener("pagehide", ({ persisted }) => persisted || forget());

act(connect);
