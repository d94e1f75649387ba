// Numbers, verdicts and failures as an operator would say them.

import { ApiError } from "./api.js";

export const NO_ANSWER = "The server does not answer. Check that it is running.";
export const NOT_LOGGED = "This verdict could not be logged.";
const WHOLE = 0.9;
const BY_STATUS = {
  0: NO_ANSWER,
  401: "This server needs its token.",
  403: "This server does not answer at this address. Ask whoever runs it for the right one.",
  404: "The server no longer has this. Start again.",
  408: "Sending took too long. Check the network, or use a smaller picture.",
  409: "Something changed in another window. Check the screen, and try again.",
  503: "The server is busy. Try again in a moment.",
};
const BY_CODE = {
  unreadable: "That file is not a picture, or it is damaged. Use a JPEG or PNG.",
  unsaved: "Nothing was changed: the model’s file cannot be used. Tell whoever runs the server.",
  unlogged: "The log’s file cannot be used. If it happens again, tell whoever runs the server.",
};
const WRONG_UNIT = " If that is wrong, choose the unit, and teach it again.";
const FAILED = "The server could not do that. If it happens again, tell whoever runs it.";

// A failure whose message is already meant for the operator.
export class Trouble extends Error {}

// The server's first sentence names the file and the cause. Its second speaks to programmers.
export const cause = ({ message }) => message.split(/(?<=\.) (?=[A-Z])/)[0];

export function explained(error) {
  if (error instanceof Trouble) return error.message;
  if (!(error instanceof ApiError)) reportError(error);
  if (error.status === 413) return error.message; // It names the limit.
  const otherwise = error.status === 422 ? `${FAILED} It says: ${cause(error)}` : FAILED;
  return BY_CODE[error.code] ?? BY_STATUS[error.status] ?? otherwise;
}

// Rounded down, so that it never claims more than was found.
export function percent(probability) {
  if (probability < 0.001) return "< 0.1%";
  return `${Math.min(Math.floor(1000 * probability) / 10, 99.9).toFixed(1)}%`;
}

// Enrollment's notices, without their advice to programmers.
export const noticed = (notices) =>
  notices.map((each) => each.replace(/ If that is wrong, pass --units.*/, WRONG_UNIT)).join(" ");

export const taughtFrom = ({ mesh, photos }) =>
  [mesh && "its CAD file", photos.length > 0 && counted(photos.length, "picture")]
    .filter(Boolean)
    .join(" and ");

export const counted = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;

// A turn of the table, which is positive clockwise.
export const turned = (degrees) =>
  `${Math.abs(Math.round(degrees))}° ${degrees < 0 ? "counter-clockwise" : "clockwise"}`;

// In (-180, 180].
export const turnBetween = (from, to) => 180 - ((((180 - to + from) % 360) + 360) % 360);

export const isStranger = ({ status, reason }) =>
  status === "unknown" && !reason.startsWith("It differs from");

export const wantsSecondLook = ({ status, reason }) =>
  status === "undecided" && reason.startsWith("A place may differ");

// Whether an inspection is known to have left much of the surface unseen.
export const isPartial = ({ coverage }) => coverage !== null && coverage < WHOLE;

export const toneOf = (result, job) =>
  job === "inspect" && result.label !== null && isPartial(result) ? "ambiguous" : result.status;

export function checked({ coverage }) {
  if (coverage === null) return "the sides that were shown";
  return `the ${Math.floor(100 * coverage)}% of its surface that was checked`;
}

export function verdictName(result) {
  const { status, label, best_guess: nearest } = result;
  if (status === "identified") return label;
  if (status !== "unknown") return "Cannot tell";
  return isStranger(result) ? "Not an enrolled part" : `Differs from ${nearest}`;
}
