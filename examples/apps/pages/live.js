// Plays the camera or a video file, and hands each frame to an application.
import { clearError, element, onFileChosen, say, showError } from "./app.js";

const CAMERA = { video: { facingMode: "user", width: 640, height: 360 } };

/** `onFrame(video)` draws one frame. The next one waits for the promise that it returns. */
export function playThrough(model, onFrame) {
  const toggle = element("toggle");
  let source = "camera"; // or a File
  let playing; // the AbortController of the source that plays

  function stop() {
    playing?.abort();
    playing = undefined;
    toggle.textContent = "Start";
    say(`${model.profile}: stopped`);
  }

  async function start(wanted) {
    stop();
    clearError();
    source = wanted;
    playing = new AbortController();
    const { signal } = playing;
    const fail = (error) => {
      if (signal.aborted) return;
      stop();
      showError(error);
    };
    toggle.textContent = "Stop";
    say(`${model.profile}: starting`);
    try {
      const video = await (wanted === "camera" ? camera(signal, fail) : file(wanted, signal, fail));
      await drawFrames(video, signal);
    } catch (error) {
      fail(error);
    }
  }

  async function drawFrames(video, signal) {
    const times = [];
    while (!signal.aborted) {
      await new Promise((resolve) => video.requestVideoFrameCallback(resolve));
      if (signal.aborted) return;
      await onFrame(video);
      times.push(performance.now());
      if (times.length > 30) times.shift();
      if (times.length > 1 && !signal.aborted) {
        const rate = (1000 * (times.length - 1)) / (times.at(-1) - times[0]);
        say(`${model.profile}: ${rate.toFixed(1)} frames a second`);
      }
    }
  }

  element("camera").onclick = () => start("camera");
  toggle.onclick = () => (playing ? stop() : start(source));
  onFileChosen(start);
  element("camera").disabled = toggle.disabled = false;
  say(`${model.profile}: ready`);
}

function newVideo(signal) {
  const video = document.createElement("video");
  video.muted = video.loop = video.playsInline = true;
  signal.addEventListener("abort", () => video.pause());
  return video;
}

async function camera(signal, fail) {
  if (!navigator.mediaDevices) {
    throw new Error("Browsers give the camera only to pages from localhost or HTTPS.");
  }
  const stream = await navigator.mediaDevices.getUserMedia(CAMERA).catch((error) => {
    throw new Error(`The camera did not open (${error.message}). Allow it, or choose a video.`);
  });
  const [track] = stream.getVideoTracks();
  signal.addEventListener("abort", () => track.stop());
  if (signal.aborted) track.stop(); // while the browser was asking for permission
  signal.throwIfAborted();
  track.onended = () => fail(new Error("The camera was disconnected."));
  const video = newVideo(signal);
  video.srcObject = stream;
  await video.play();
  return video;
}

async function file(chosen, signal, fail) {
  const video = newVideo(signal);
  const unplayable = new Error(`${chosen.name} is no video that this browser can play.`);
  video.onerror = () => fail(unplayable);
  video.src = URL.createObjectURL(chosen);
  signal.addEventListener("abort", () => URL.revokeObjectURL(video.src));
  await video.play().catch(() => Promise.reject(unplayable));
  if (!video.videoWidth) throw unplayable; // it has only sound
  return video;
}
