// What the three applications share: loading the model, and the lines that report on it.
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
export async function loadModel(options) {
  const onProgress = (fraction) => say(`Loading the model: ${Math.round(100 * fraction)}%`);
  try {
    return await load("./model/", { ...options, onProgress });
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
