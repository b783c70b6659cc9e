// A figure's latest value and its line over time. Pointing at the line reads an earlier value.

import { html, svg } from "./dom.js";

const HEIGHT = 112, TOP = 8, FLOOR = HEIGHT - 20, AXIS = 40, LEFT = 4;

export class Chart {
  #points = [];
  #unit = "";
  #pointer = null;

  /** `least` is the lowest top of the axis, so that noise near zero looks small. */
  constructor(figure, { format, least }) {
    this.format = format;
    this.least = least;
    this.reading = html("p", { class: "reading" });
    this.plot = svg("svg", { "aria-hidden": true });
    figure.append(this.reading, this.plot);
    this.plot.onpointermove = this.plot.onpointerleave = (event) => {
      const inside = event.type === "pointermove";
      this.#pointer = inside ? event.clientX - this.plot.getBoundingClientRect().left : null;
      this.#draw();
    };
    new ResizeObserver(() => this.#draw()).observe(figure);
  }

  /** Points are {age, value}, oldest first, with the age in seconds. A null value is a gap. */
  show(points, unit) {
    [this.#points, this.#unit] = [points, unit];
    this.#draw();
  }

  #draw() {
    const points = this.#points, right = Math.max(this.plot.clientWidth - AXIS, LEFT);
    const minutes = Math.min(Math.max(Math.round((points[0]?.age ?? 0) / 60 + 0.4), 1), 5);
    const top = roundUp(Math.max(this.least, ...points.map((point) => point.value)));
    const x = (point) => right - Math.min(point.age / (60 * minutes), 1) * (right - LEFT);
    const y = (value) => FLOOR - (value / top) * (FLOOR - TOP);
    const pointed = this.#pointer == null ? null : points.find((point) => x(point) >= this.#pointer);
    const read = pointed ?? points.at(-1), known = read?.value != null;

    this.reading.replaceChildren(
      html("b", {}, known ? this.format(read.value) : "–"),
      html("span", { class: "quiet" }, this.#unit, pointed && `, ${Math.round(pointed.age)} s ago`),
    );
    this.plot.replaceChildren(
      ...[0, top / 2, top].flatMap((value) => [
        svg("path", { class: "rule", d: `M0 ${Math.round(y(value)) + 0.5}H${right}` }),
        svg("text", { x: right + 8, y: y(value) + 4 }, this.format(value)),
      ]),
      svg("text", { x: 0, y: HEIGHT - 3 }, `${minutes} min ago`),
      svg("text", { x: right, y: HEIGHT - 3, "text-anchor": "end" }, "now"),
      ...unbroken(points).flatMap((run) => {
        const d = `M${run.map((point) => `${x(point)} ${y(point.value)}`).join("L")}`;
        return [
          svg("path", { class: "area", d: `${d}V${FLOOR}H${x(run[0])}Z` }),
          svg("path", { class: "curve", d }),
        ];
      }),
      ...(known ? [svg("circle", { cx: x(read), cy: y(read.value), r: 3.5 })] : []),
    );
  }
}

function unbroken(points) {
  const runs = [[]];
  for (const point of points) {
    if (point.value == null) runs.push([]);
    else runs.at(-1).push(point);
  }
  return runs.filter((run) => run.length);
}

/** The next number whose half is round too. */
function roundUp(value) {
  const power = 10 ** Math.floor(Math.log10(value));
  return power * ([1, 2, 4, 6, 8].find((step) => step * power >= value) ?? 10);
}
