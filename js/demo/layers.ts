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
    element("layers").replaceChildren(
      create("p", {}, ["Timing each layer, which may take some seconds…"]),
    );
    const shown = await model
      .timeLayers(sample)
      .then(chartOf, (error) => [create("p", { className: "error" }, [error.message])]);
    element("layers").replaceChildren(...shown);
    button.disabled = false;
  };
}

function chartOf(times: LayerTime[]): Node[] {
  const bars = [...times].sort((a, b) => b.ms - a.ms);
  const rest = bars.splice(MOST_SHOWN);
  const rows = bars.map(({ layer, ms }) =>
    create("li", {}, [
      create("span", {}, [layer]),
      create("meter", { max: bars[0].ms, value: ms, ariaHidden: "true" }),
      create("span", {}, [milliseconds(ms)]),
    ]),
  );
  const summary = `The layers take ${milliseconds(totalOf(times))} in all, each timed by itself.`;
  const others = rest.length ? ` Those not shown take ${milliseconds(totalOf(rest))}.` : "";
  return [create("p", {}, [summary, others]), create("ol", { className: "scores times" }, rows)];
}
