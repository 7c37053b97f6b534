// Times the model's layers on this device, and draws the slowest as bars.

import type { Feed, LayerTime, Model } from "glconv";
import { create, element } from "./page.ts";

const MOST_SHOWN = 12;

const totalOf = (times: LayerTime[]) => times.reduce((sum, { ms }) => sum + ms, 0);
const milliseconds = (ms: number) => `${ms.toFixed(ms < 1 ? 3 : 1)} ms`;

export function offerTiming(model: Model, sample: Record<string, Feed>): void {
  const button = element<HTMLButtonElement>("time");
  element("timing").hidden = false;
  button.onclick = async () => {
    button.disabled = true;
    element("layers").replaceChildren(create("p", {}, ["Timing each layer…"]));
    const shown = await model
      .timeLayers(sample)
      .then(chartOf, (error) => [create("p", { className: "error" }, [error.message])]);
    element("layers").replaceChildren(...shown);
    button.disabled = false;
  };
}

function chartOf(times: LayerTime[]): Node[] {
  const bars = [...times].sort((a, b) => b.ms - a.ms);
  if (bars.length > MOST_SHOWN) {
    const rest = bars.splice(MOST_SHOWN - 1);
    bars.push({ layer: `the other ${rest.length} layers`, ms: totalOf(rest) });
  }
  const max = Math.max(...bars.map(({ ms }) => ms));
  const rows = bars.map(({ layer, ms }) =>
    create("li", {}, [
      create("span", {}, [layer]),
      create("meter", { max, value: ms, ariaHidden: "true" }),
      create("span", {}, [milliseconds(ms)]),
    ]),
  );
  const summary = `The layers take ${milliseconds(totalOf(times))} in all, each timed by itself.`;
  return [create("p", {}, [summary]), create("ol", { className: "scores times" }, rows)];
}
