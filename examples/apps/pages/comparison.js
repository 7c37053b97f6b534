// Shows a photo and its result on the two sides of a divider, fitted to the page or at full size.
import { element } from "./app.js";

const KEY_STEPS = { ArrowLeft: -5, ArrowDown: -5, ArrowRight: 5, ArrowUp: 5, Home: -100, End: 100 };

const [stage, view, divider, zoom] = ["comparison", "view", "divider", "zoom"].map(element);
let percent = 50;

/** The divider stays where it is on the screen while the pictures scroll under it. */
function place(wanted = percent) {
  percent = Math.min(Math.max(wanted, 0), 100);
  const left = (view.clientWidth * percent) / 100;
  divider.style.left = `${left}px`;
  divider.setAttribute("aria-valuenow", Math.round(percent));
  view.style.setProperty("--split", `${view.scrollLeft + left}px`);
}

export function showComparison({ width, height }) {
  stage.style.setProperty("--width", width);
  stage.style.setProperty("--height", height);
  stage.hidden = zoom.disabled = false;
  place();
}

divider.onpointerdown = ({ pointerId }) => {
  divider.setPointerCapture(pointerId);
  return false; // or the drag would select text
};
divider.onpointermove = ({ pointerId, clientX }) => {
  if (!divider.hasPointerCapture(pointerId)) return;
  place((100 * (clientX - view.getBoundingClientRect().left)) / view.clientWidth);
};
divider.onkeydown = (event) => {
  if (!(event.key in KEY_STEPS)) return;
  event.preventDefault();
  place(percent + KEY_STEPS[event.key]);
};
zoom.onclick = () => {
  zoom.textContent = stage.classList.toggle("full-size") ? "Fit" : "Full size";
  view.scrollTo(
    (view.scrollWidth - view.clientWidth) / 2,
    (view.scrollHeight - view.clientHeight) / 2,
  );
  place();
};
view.onscroll = () => place();
new ResizeObserver(() => place()).observe(view);
