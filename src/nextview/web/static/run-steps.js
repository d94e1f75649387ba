// What the operator is told at each step of a run.

import { station } from "./state.js";
import {
  NOT_LOGGED,
  checked,
  counted,
  isPartial,
  isStranger,
  percent,
  toneOf,
  turnBetween,
  turned,
  verdictName,
  wantsSecondLook,
} from "./words.js";

const FLAGS = {
  empty: "No part was found in the last picture.",
  blurred: "The last picture was blurred, so it counts for less.",
  poor: "The last picture fits no enrolled view well. If something was in the way, press Undo.",
};
const SECOND_LOOK = "A place may differ, and needs a second look.";
const SLIP = /Before view \d+, the part seems [^.]+\./g;
const CROWDED = /^A frame shows more than one object/;
const RIG_LIMIT = /: motion_noise and view_noise allow .*?°\./;

export function stepOf(run) {
  const { answer, frames } = run;
  const kicker = `View ${frames.length + 1}`;
  if (frames.length === 0) return beginning(run);
  if (answer.done) return verdict(run);
  const fault = wantsSecondLook(answer.result) ? SECOND_LOOK : FLAGS[answer.result.frame];
  const flag = [fault, ...slips(answer.result)].join(" ").trim();
  return { kicker: `${kicker}${checkedSoFar(run)}`, flag, ...instruction(run) };
}

const slips = ({ reason }) => reason.match(SLIP) ?? [];

function beginning({ name }) {
  const inspecting = name === "inspect";
  if (station.about.turntable) {
    const detail = "It is one of several look-alikes, turned at random.";
    return {
      kicker: "Ready",
      headline: inspecting ? "Is this part good?" : "Which part is this?",
      detail,
    };
  }
  const how = "Stand it on a plain backdrop, all of it in view, and take a picture.";
  const detail = inspecting ? `${how} You will be asked for each side.` : how;
  return { kicker: "Ready", headline: "Show the part", detail };
}

function checkedSoFar({ name, answer: { result } }) {
  const isKnown = name === "inspect" && result.coverage !== null;
  return isKnown ? ` · ${Math.floor(100 * result.coverage)}% checked` : "";
}

function instruction({ answer, place, frames, standing }) {
  if (!place) {
    if (wantsSecondLook(answer.result)) {
      const detail = "Move the part a little, and keep fingers and glare off that place.";
      return { headline: "Show the same side again", detail };
    }
    if (standing !== null)
      return { headline: "Take the picture again", detail: "Any new side will do." };
    return {
      headline: "Show another side",
      detail: "Turn the part any way, or over. Then take the next picture.",
    };
  }
  const last = frames.at(-1).place;
  const rise = place.elevation === last.elevation ? "" : ` Set the camera ${place.elevation}° up.`;
  const [turn, sinceLast] = [standing ?? last.azimuth, last.azimuth].map((from) =>
    turnBetween(from, place.azimuth),
  );
  const target = `It should stand ${turned(sinceLast)} from view ${frames.length}.`;
  if (Math.abs(turn) < 0.5) {
    const detail = `Do not turn the part${sinceLast ? ` any further. ${target}` : "."}${rise}`;
    return { headline: "Take the picture again", detail };
  }
  const then = standing === null ? "Then take the next picture." : target;
  return { headline: `Turn ${turned(turn)}`, detail: `As seen from above. ${then}${rise}`, turn };
}

function verdict({ name, answer, frames }) {
  const { result, on_table: truth } = answer;
  const { status, differences } = result;
  const inspected = name === "inspect";
  const outcomes = {
    identified: inspected ? (isPartial(result) ? "Passed in part" : "Passed") : "Identified",
    unknown: inspected && !isStranger(result) ? "Failed" : "Unknown",
    ambiguous: "No verdict",
  };
  const marked = differences.length > 0 && "What differs is marked.";
  const details = {
    identified: [
      inspected
        ? `No difference was found on ${checked(result)}.`
        : `${percent(result.probability)} sure.`,
      result.face && `Resting face: ${result.face}.`,
      !inspected && pose(result, frames.at(-1).place),
      marked && `${marked} That may be dirt or a scratch.`,
    ],
    unknown: [isStranger(result) ? "It fits none of the enrolled parts." : marked],
    ambiguous: [doubt(result), marked],
  };
  const flags = [
    status !== "unknown" && result.frame === "blurred" && FLAGS.blurred,
    ...(status === "unknown" ? [] : slips(result)),
    answer.log_entry === null && NOT_LOGGED,
  ];
  const really = truth && `${truth === result.label ? "Right: on" : "On"} the table was ${truth}.`;
  return {
    status: toneOf(result, name),
    kicker: `${outcomes[status]} · ${counted(result.views, "view")}`,
    headline: verdictName(result),
    detail: [...details[status], really].filter(Boolean).join(" "),
    flag: flags.filter(Boolean).join(" "),
  };
}

// The recognizer's reason, but for its advice to programmers.
function doubt({ reason }) {
  if (CROWDED.test(reason)) return "More than one part is in view. Show one alone, or use Tray.";
  return reason.replace(SLIP, "").replace(RIG_LIMIT, ".").trim();
}

// As it stands now: where it started is known only as well as the hand turned it.
function pose({ azimuth, equivalent_azimuths: equivalents }, place) {
  if (equivalents === null || !place) return "";
  if (equivalents.length === 0) return "It looks the same from every side.";
  const repeats = equivalents.length > 1 ? ` It looks alike in ${equivalents.length} poses.` : "";
  const turn = turned(turnBetween(0, azimuth + place.azimuth));
  return `It now stands about ${turn} from its enrolled pose.${repeats}`;
}
