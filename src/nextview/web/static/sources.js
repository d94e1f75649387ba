// Where frames come from: the camera, a photo, or the server's virtual turntable.

import * as api from "./api.js";
import { $, setPicture, stage } from "./show.js";

const DEGREES_PER_SECOND = 140;

export const camera = {
  get live() {
    return Boolean($("#video").srcObject?.active);
  },

  async start() {
    if (!navigator.mediaDevices) {
      throw new Error("Browsers offer the camera only on localhost or over HTTPS. Use Photo… instead.");
    }
    const wanted = { facingMode: "environment", width: { ideal: 1280 } };
    try {
      $("#video").srcObject = await navigator.mediaDevices.getUserMedia({ video: wanted });
    } catch (error) {
      throw new Error(`The camera did not start (${error.message}). Allow it, or drop in photos.`);
    }
    stage("#video", "Live");
    await $("#video").play();
  },

  grab() {
    const video = $("#video");
    const canvas = new OffscreenCanvas(video.videoWidth, video.videoHeight);
    canvas.getContext("2d").drawImage(video, 0, 0);
    return canvas.convertToBlob({ type: "image/jpeg", quality: 0.95 });
  },
};

export async function showPhoto(photo) {
  if (camera.live) return;
  await setPicture($("#still"), photo);
  stage($("#still").naturalWidth ? "#still" : "#placeholder", null);
}

// Plays the turn that leads to the answer's next view, and gives the frame at its end.
export async function turnTable({ id, next_view: view, turn }) {
  const still = matchMedia("(prefers-reduced-motion: reduce)").matches;
  const degrees = turn && !still ? turn.degrees : 0;
  const sign = turn?.direction === "clockwise" ? 1 : -1;
  const began = performance.now();
  for (;;) {
    const left = Math.max(0, degrees - (DEGREES_PER_SECOND * (performance.now() - began)) / 1000);
    const frame = await api.turntable(id, { ...view, azimuth: view.azimuth - sign * left });
    await setPicture($("#still"), frame);
    stage("#still", "Virtual turntable");
    if (left === 0) return frame;
  }
}
