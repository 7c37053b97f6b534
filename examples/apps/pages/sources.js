// Opens a photo, a clip or the camera. Each source has `frames(signal)`, which yields what to draw
// until the signal is aborted, `pause()` and `close()`. Opening one disturbs no other.
import { readPhoto } from "./app.js";

const CAMERA = { video: { facingMode: "user", width: 640, height: 360 } };

export function openFile(file) {
  // Safari would show a clip as a photo, and other browsers play some photos as clips.
  if (file.type.startsWith("video/")) return openClip(file);
  return openPhoto(file).catch(() => openClip(file));
}

async function openPhoto(file) {
  const photo = await readPhoto(file);
  return { isStill: true, frames: () => [photo], close: () => URL.revokeObjectURL(photo.src) };
}

async function openClip(file) {
  const video = newVideo();
  video.src = URL.createObjectURL(file);
  function close() {
    URL.revokeObjectURL(video.src);
    video.removeAttribute("src");
    video.load(); // which frees its decoder
  }
  await video.play().catch(() => {});
  // A file of sound plays too, but has no width.
  if (video.error || !video.videoWidth) {
    close();
    throw new Error(`${file.name} is no photo or clip that this browser can read.`);
  }
  return { frames: (signal) => framesOf(video, signal), pause: () => video.pause(), close };
}

export async function openCamera() {
  if (!navigator.mediaDevices) {
    throw new Error("Browsers give the camera only to pages from localhost or HTTPS.");
  }
  const stream = await navigator.mediaDevices.getUserMedia(CAMERA).catch((error) => {
    throw new Error(`The camera did not open (${error.message}). Allow it, or choose a file.`);
  });
  const [track] = stream.getVideoTracks();
  const video = newVideo();
  video.srcObject = stream;
  // A camera that is not in use is given back, so that its light goes out.
  const close = () => track.stop();
  return { isCamera: true, frames: (signal) => framesOf(video, signal), pause: close, close };
}

function newVideo() {
  const video = document.createElement("video");
  video.muted = video.playsInline = true;
  return video;
}

/**
 * A video has no picture while it seeks, and with `loop` a short clip hardly does anything else.
 * So a clip that has ended starts again only after a frame has been drawn.
 */
async function* framesOf(video, signal) {
  while (!signal.aborted) {
    if (video.error) throw new Error(`The clip is damaged (${video.error.message}).`);
    if (video.srcObject?.active === false) throw new Error("The camera was disconnected.");
    const hadEnded = video.ended;
    if (video.readyState >= video.HAVE_CURRENT_DATA && !video.seeking) yield video;
    if (signal.aborted) return;
    // If a frame takes longer than the clip, only the first would ever be drawn.
    if (video.ended && !hadEnded) continue;
    const change = nextChange(video, signal);
    if (video.paused || video.ended) await video.play().catch(unlessInterrupted);
    await change;
  }
}

/** A short clip can end before `play` has resolved, which is no fault. */
function unlessInterrupted(error) {
  if (error.name !== "AbortError") throw error;
}

/** Resolves at the next frame, or when none will come. */
function nextChange(video, signal) {
  return new Promise((resolve) => {
    video.requestVideoFrameCallback(resolve);
    video.onended = video.onerror = signal.onabort = resolve;
  });
}
