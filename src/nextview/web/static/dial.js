// The table from above, with the camera below it; or the sign of a verdict.

import { $ } from "./dom.js";

const RADIUS = 40;
const SIGNS = {
  waiting: "M-16 -7 V-16 H-7 M7 -16 H16 V-7 M16 7 V16 H7 M-7 16 H-16 V7",
  identified: "M-17 1 L-5 13 L18 -12",
  ambiguous: "M-11 -10 C-11 -24 12 -24 12 -10 C12 -2 0 -2 0 7 M0 19 V19.1",
  unknown: "M-13 -13 L13 13 M13 -13 L-13 13",
};

// `turn` is in degrees clockwise. The arrow starts at the side that faces the camera.
export function drawDial(status, turn) {
  $("#sign").setAttribute("d", turn ? "" : SIGNS[status]);
  $("#turning").toggleAttribute("hidden", !turn);
  if (!turn) return;
  const angle = (Math.abs(turn) * Math.PI) / 180;
  const [x, y] = [-RADIUS * Math.sin(angle), RADIUS * Math.cos(angle)];
  $("#arc").setAttribute("d", `M0 ${RADIUS} A${RADIUS} ${RADIUS} 0 0 1 ${x} ${y}`);
  $("#tip").setAttribute("transform", `rotate(${Math.abs(turn) - 8})`);
  $("#turning").setAttribute("transform", turn > 0 ? "" : "scale(-1 1)");
}
