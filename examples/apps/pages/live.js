// The controls of Blur and Faces: they choose a source, and hand its frames to the application.
import { clearError, element, onFileChosen, sampleFile, say, showError } from "./app.js";
import { openCamera, openFile } from "./sources.js";

const FRAMES_IN_THE_RATE = 30;

/** The width and height of a photo or a video, reduced until they fit in `room`. */
export function sizeWithin(frame, room = [Infinity, Infinity]) {
  const size = [frame.videoWidth ?? frame.width, frame.videoHeight ?? frame.height];
  const scale = Math.min(1, room[0] / size[0], room[1] / size[1]);
  return size.map((side) => Math.max(Math.round(side * scale), 1));
}

/** `draw(frame)` shows one photo or one frame of a video. The next waits for its promise. */
export function playThrough(model, draw) {
  const toggle = element("toggle");
  let source;
  let playing; // the AbortController of the source's frames, while they are drawn
  let drawing = Promise.resolve();
  let requests = 0;

  function rest(state) {
    playing?.abort();
    playing = undefined;
    source?.pause?.();
    toggle.textContent = "Start";
    say(`${model.profile}: ${state}`);
  }

  /** The last source goes on until the new one has opened, and so also if that is refused. */
  async function choose(opening) {
    const request = ++requests;
    clearError();
    try {
      const opened = await opening;
      if (request !== requests) return opened.close();
      rest("starting");
      source?.close();
      source = opened;
      play();
    } catch (error) {
      if (request === requests) showError(error);
    }
  }

  async function play() {
    playing = new AbortController();
    const { signal } = playing;
    toggle.textContent = "Stop";
    toggle.disabled = !!source.isStill;
    const times = [];
    try {
      await drawing.catch(() => {}); // or the last source's frame could cover this one's
      if (signal.aborted) return;
      for await (const frame of source.frames(signal)) {
        drawing = draw(frame);
        await drawing;
        if (!signal.aborted) sayRate(times);
      }
      if (!signal.aborted) rest("done");
    } catch (error) {
      if (signal.aborted) return;
      rest("stopped");
      showError(error);
    }
  }

  function sayRate(times) {
    if (times.push(performance.now()) > FRAMES_IN_THE_RATE) times.shift();
    if (times.length < 2) return;
    const rate = (1000 * (times.length - 1)) / (times.at(-1) - times[0]);
    say(`${model.profile}: ${rate.toFixed(1)} frames a second`);
  }

  toggle.onclick = () => {
    clearError();
    if (playing) rest("stopped");
    else if (source.isCamera) choose(openCamera());
    else play();
  };
  element("camera").onclick = () => choose(openCamera());
  element("camera").disabled = false;
  onFileChosen((file) => choose(openFile(file)));
  choose(sampleFile().then(openFile));
}
