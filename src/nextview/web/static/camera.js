// The webcam. It is live only for as long as pictures keep coming.

import { $ } from "./dom.js";
import { areAlike, glanceAt } from "./glance.js";
import { redraw, remember, remembered } from "./state.js";
import { Trouble } from "./words.js";

const SILENCE_MS = 3000;
const STOPPED = "The camera gives no picture. Check its cable, and start it again.";
const WHY_NOT = {
  NotAllowedError:
    "The browser may not use the camera. Allow it in the address bar, or use photos.",
  NotFoundError: "No camera was found. Plug one in, or use photos.",
};
const video = $("#video");
let lastFrame = 0;
let unstirred = null; // A glance at the last picture taken, for as long as the camera sees the same.

export const camera = {
  state: "off", // Or "live", or "dead".
  exists: Boolean(navigator.mediaDevices), // Browsers offer it only on localhost or over HTTPS.
  wasOn: () => remembered("camera"),

  async start() {
    const wanted = { facingMode: "environment", width: { ideal: 1280 } };
    release();
    try {
      const stream = await navigator.mediaDevices.getUserMedia({ video: wanted });
      release();
      video.srcObject = stream;
      await video.play();
    } catch (error) {
      const busy = "The camera did not start. Close other programs that use it, or use photos.";
      throw new Trouble(WHY_NOT[error.name] ?? busy);
    }
    lastFrame = performance.now();
    become("live");
  },

  stop() {
    release();
    become("off");
  },

  // A frame exposed after the press, never the last one of a camera that froze. `stirred` says
  // whether anything was seen to move since the picture before.
  async grab() {
    const arrived = await new Promise((resolve) => {
      video.requestVideoFrameCallback(() => resolve(true));
      setTimeout(resolve, SILENCE_MS, false);
    });
    if (!arrived || !isRunning()) {
      become("dead");
      throw new Trouble(STOPPED);
    }
    const canvas = new OffscreenCanvas(video.videoWidth, video.videoHeight);
    canvas.getContext("2d").drawImage(video, 0, 0);
    const stirred = unstirred === null;
    unstirred = glanceAt(video);
    return { image: await canvas.convertToBlob({ type: "image/jpeg", quality: 0.95 }), stirred };
  },
};

function become(state) {
  if (state === camera.state) return;
  camera.state = state;
  remember("camera", state !== "off");
  redraw();
}

function release() {
  video.srcObject?.getTracks().forEach((track) => track.stop());
  video.srcObject = null;
}

function isRunning() {
  const [track] = video.srcObject?.getVideoTracks() ?? [];
  return track?.readyState === "live" && !track.muted;
}

function watchFrames() {
  lastFrame = performance.now();
  video.requestVideoFrameCallback(watchFrames);
}

video.requestVideoFrameCallback(watchFrames);
setInterval(() => {
  // A browser presents no frames of a video that is out of sight.
  if (document.hidden || !video.offsetParent) lastFrame = performance.now();
  const silent = performance.now() - lastFrame > SILENCE_MS;
  if (camera.state !== "live" || !video.srcObject) return;
  if (silent || !isRunning()) become("dead");
  else if (unstirred && !areAlike(unstirred, glanceAt(video))) unstirred = null;
}, 500);
