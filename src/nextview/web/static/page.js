// The tabs, the keys and the watch on the server.

import * as api from "./api.js";
import { Bench, go, undo } from "./bench.js";
import { $, element, fill, replace } from "./dom.js";
import { Log } from "./log.js";
import { Parts } from "./parts.js";
import { Run } from "./run.js";
import { askServer, redraw, remember, remembered, station } from "./state.js";
import { Teach } from "./teach.js";
import { Tray } from "./tray.js";
import { TurntableRun } from "./turntable.js";
import { counted } from "./words.js";

const HEARTBEAT_MS = 2000;
let screens = [];
let current = null;

function makeScreens() {
  const Kind = station.about.turntable ? TurntableRun : Run;
  const teach = new Teach();
  screens = [
    new Kind("identify", "Identify"),
    new Kind("inspect", "Inspect"),
    new Tray("tray", "Tray"),
    teach,
    new Parts(teach),
    new Log(),
  ];
  for (const screen of screens)
    screen.tab = element("a", { href: `#${screen.name}` }, screen.title);
  replace("nav", ...screens.map(({ tab }) => tab));
}

function draw() {
  const { about, offline, locked } = station;
  fill("#offline", offline);
  const wasLocked = !$("#sign-in").hidden;
  $("#sign-in").hidden = !locked;
  if (locked && !wasLocked) $("#token").focus();
  $("main").hidden = $("nav").hidden = locked || !about;
  fill(
    "#about",
    about && !offline && !locked && `${counted(about.labels.length, "part")} enrolled`,
  );
  if (locked || !about) return;

  if (screens.length === 0) makeScreens();
  const offered = screens.filter((screen) => screen.offered);
  const wanted = offered.find(({ name }) => `#${name}` === location.hash) ?? offered[0];
  if (wanted !== current) {
    history.replaceState(null, "", `#${wanted.name}`);
    (current = wanted).enter();
  }
  for (const { tab, offered } of screens) {
    tab.hidden = !offered;
    tab.ariaCurrent = tab === current.tab ? "page" : null;
  }
  const section = current instanceof Bench ? "bench" : `${current.name}-screen`;
  for (const each of $("main").children) each.hidden = each.id !== section;
  document.body.dataset.screen = current.name;
  document.body.classList.toggle("busy", current.busy);
  current.draw();
}

function serverRestarted({ detail: before }) {
  if (before.turntable !== station.about.turntable) return location.reload();
  for (const screen of screens) screen.serverRestarted();
}

async function watchServer() {
  await askServer();
  setTimeout(watchServer, HEARTBEAT_MS);
}

const onBench = () => current instanceof Bench && !$("main").hidden && !$("dialog[open]");

$("#sign-in").onsubmit = async (event) => {
  event.preventDefault();
  api.useToken($("#token").value);
  await askServer();
  fill("#wrong-token", station.locked && "That is not the token.");
  if (station.locked) $("#token").select();
  else $("#token").blur();
};
$("#restart").onclick = () => current.startOver();
$("#choose").onclick = () => $("#file").click();
$("#file").onchange = ({ target }) => {
  const files = [...target.files];
  target.value = ""; // Or else choosing the same file again would do nothing.
  if (onBench()) current.addFiles(files);
};
$("#any-side").checked = remembered("any-side");
$("#any-side").onchange = ({ target }) => {
  remember("any-side", target.checked);
  redraw();
};

// A click leaves the focus on its target, where Space would press that one again.
addEventListener("click", ({ target, detail }) => {
  const pressed = detail > 0 && target.closest("#bench button, #turning-options");
  const leave = () =>
    document.activeElement.type !== "text" && $("#go").focus({ preventScroll: true });
  if (pressed && onBench()) setTimeout(leave);
});

const KEYS = {
  " ": (time) => go.press(time),
  u: (time) => undo.press(time),
  n: () => current.startOver(),
  p: () => station.about.turntable || $("#file").click(),
};

addEventListener("keydown", (event) => {
  const { key, target, repeat } = event;
  if (repeat && key === "Enter") return event.preventDefault();
  const action = KEYS[key?.toLowerCase()];
  const modified = event.ctrlKey || event.metaKey || event.altKey;
  const isTaken = target.matches(key === " " ? "button, input, select" : "[type=text], select");
  if (!action || modified || isTaken || !onBench()) return;
  event.preventDefault();
  if (!repeat) action(event.timeStamp);
});

for (const type of ["dragover", "dragleave", "drop"]) {
  addEventListener(type, (event) => {
    event.preventDefault();
    const takes = onBench() && !station.about.turntable;
    document.body.classList.toggle("dragging", takes && type === "dragover");
    if (takes && type === "drop") current.addFiles([...event.dataTransfer.files]);
  });
}

addEventListener("redraw", draw);
addEventListener("restarted", serverRestarted);
addEventListener("hashchange", draw);
watchServer();
