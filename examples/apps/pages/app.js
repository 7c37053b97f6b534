// What the applications share: loading the model, the lines that report on it, and photos.
import { load } from "./model/glconv.js";

export const element = (id) => document.getElementById(id);

export function say(text) {
  element("status").textContent = text;
}

/** An error stays on the screen until the user next asks for something. */
export function showError(error) {
  element("error").textContent = error.message;
  element("error").hidden = false;
}

export function clearError() {
  element("error").hidden = true;
}

/** Gives the model, or nothing after showing why it cannot run here. */
export async function loadModel(folder = "model", options = {}) {
  const onProgress = (fraction) => say(`Loading the model: ${Math.round(100 * fraction)}%`);
  try {
    return await load(`./${folder}/`, { ...options, onProgress });
  } catch (error) {
    say("The model did not load.");
    showError(error);
  }
}

/** Makes the button #choose ask for a file. */
export function onFileChosen(use) {
  const input = element("file");
  element("choose").onclick = () => input.click();
  element("choose").disabled = false;
  input.onchange = () => {
    const [file] = input.files;
    input.value = ""; // or choosing the same file again would not count as a change
    if (file) use(file);
  };
}

/** The photo that a page opens with, as if the user had chosen it. */
export async function sampleFile() {
  const response = await fetch("sample.png");
  return new File([await response.blob()], "sample.png");
}

/** A decoded image. The caller revokes its `src` when it is done with it. */
export async function readPhoto(file) {
  const photo = Object.assign(new Image(), { src: URL.createObjectURL(file) });
  try {
    await photo.decode();
    return photo;
  } catch {
    URL.revokeObjectURL(photo.src);
    throw new Error(`${file.name} is no photo that this browser can read.`);
  }
}

/** Draws `image` over the whole of `canvas`, which gets this size, and gives the 2-D context. */
export function paint(canvas, image, [width, height]) {
  Object.assign(canvas, { width, height });
  const pen = canvas.getContext("2d");
  pen.imageSmoothingQuality = "high";
  pen.drawImage(image, 0, 0, width, height);
  return pen;
}

/** A network gives only colours, so its picture takes its transparency from its source. */
export function copyTransparency(pen, source) {
  pen.globalCompositeOperation = "destination-in";
  pen.drawImage(source, 0, 0, pen.canvas.width, pen.canvas.height);
}
