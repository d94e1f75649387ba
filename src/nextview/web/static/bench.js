// The screens that take pictures: a stage, an instruction and the buttons, drawn in one place.

import { camera } from "./camera.js";
import { drawDial } from "./dial.js";
import { $, element, fill, replace } from "./dom.js";
import { Guarded } from "./presses.js";
import { Screen } from "./screen.js";
import { redraw, remember, remembered, station } from "./state.js";

export const VERDICT_READING_MS = 1500;
export const [go, undo, anyway] = ["#go", "#undo", "#anyway"].map((id) => new Guarded($(id)));

const BADGES = { live: "Live", dead: "No picture from the camera" };
const choose = () => $("#file").click();

// A subclass has `take(image, signal, stirred)`, `startOver()`, and `describe()` as `draw` unpacks it.
export class Bench extends Screen {
  retry = null; // {label, action} for a request whose answer was lost.
  accepts = "image/*";
  takesMany = false;

  // The main button while a picture is wanted.
  get capture() {
    if (camera.state === "live") {
      const action = async (signal) => {
        const { image, stirred } = await camera.grab();
        await this.take(image, signal, stirred);
      };
      return { label: "Take picture", action };
    }
    if (usesPhotos()) return { label: "Choose photo…", direct: choose };
    return {
      label: camera.state === "dead" ? "Restart camera" : "Start camera",
      action: useCamera,
    };
  }

  enter() {
    const resumes = camera.state === "off" && camera.wasOn() && !station.about.turntable;
    if (resumes) camera.start().catch(camera.stop);
  }

  addFiles(files) {
    if (station.about.turntable || files.length === 0) return;
    if (this.busy || (files.length > 1 && !this.takesMany)) {
      const early = "That photo came before the last was answered. Add it again.";
      this.notice = { text: this.busy ? early : "Add one photo at a time." };
      return redraw();
    }
    // Or else the answer would stand beside the live picture of something else.
    remember("photos", true);
    camera.stop();
    this.act(async (signal) => {
      for (const file of files) await this.take(file, signal);
    });
  }

  // An `action` that is safe to repeat. If no answer comes, the main button offers it again.
  async insist(label, signal, action) {
    this.retry = null;
    try {
      await action(signal);
    } catch (error) {
      const again = (next) => this.insist(label, next, action);
      if (error.status === 0 && !signal.aborted) this.retry = { label, action: again };
      throw error;
    }
  }

  giveUp() {
    super.giveUp();
    this.retry = null;
  }

  draw() {
    const { step, stage, main, takeBack, cards = [], form } = this.describe();
    drawStep(step);
    drawStage(stage);
    replace("#cards", ...cards);
    for (const each of document.querySelectorAll("#forms > *")) each.hidden = each.id !== form;

    // All that the operator is told goes into the offer, so that any change has to be read.
    const { label, action, direct, readingMs } = this.retry ?? main;
    const offer = JSON.stringify([this.name, label, step]);
    const idle = (work) => (work && !this.busy ? () => this.act(work) : null);
    $("#go span").textContent = label;
    go.offer(offer, direct && !this.busy ? direct : idle(action), readingMs);
    undo.offer(offer, idle(!this.retry && takeBack));
    anyway.offer(offer, idle(this.notice?.anyway));
    $("#anyway").hidden = !this.notice?.anyway;
    fill("#notice", this.notice?.text);

    const virtual = station.about.turntable;
    $("#choose").hidden = virtual || direct === choose;
    $("#use-camera").hidden = virtual || direct !== choose || !camera.exists;
    $("#use-camera").onclick = idle(useCamera);
    Object.assign($("#file"), { accept: this.accepts, multiple: this.takesMany });
  }
}

const usesPhotos = () => !camera.exists || (camera.state === "off" && remembered("photos"));

async function useCamera() {
  await camera.start();
  remember("photos", false);
}

function drawStep({ status = "waiting", kicker, headline, detail, flag, turn }) {
  $("#step").dataset.status = status;
  fill("#kicker", kicker);
  fill("#headline", headline);
  fill("#detail", detail);
  fill("#flag", flag);
  drawDial(status, turn);
}

// The camera, unless `figures` are `fixed` there or it is off. They may also stand `beside` it.
export function drawStage({ figures = [], fixed = false, beside = false, badge, hint } = {}) {
  const filming = camera.state !== "off" && !fixed;
  const dead = filming && camera.state === "dead";
  $("#video").hidden = !filming || dead;
  $("#stage").classList.toggle("shared", filming && !dead && beside);
  const empty = element("p.hint", dead ? "Check the camera, then restart it." : hint);
  replace(
    "#figures",
    ...(dead || (!filming && figures.length === 0) ? [empty] : filming && !beside ? [] : figures),
  );
  fill("#badge", filming ? BADGES[camera.state] : badge);
}

export const figure = (content, ...caption) =>
  element("figure", content, caption.length > 0 && element("figcaption", ...caption));
