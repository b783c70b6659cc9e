// A figure's latest value and its line over time. A mouse, a finger or the arrow keys read an
// earlier value.

import { html, svg, update } from "./dom.js";

const HEIGHT = 112, TOP = 8, FLOOR = HEIGHT - 20, AXIS = 40, LEFT = 4;
const SECONDS_BACK = {
  ArrowLeft: 1, ArrowDown: 1, PageDown: 10, Home: Infinity,
  ArrowRight: -1, ArrowUp: -1, PageUp: -10, End: -Infinity, Escape: -Infinity,
};

export class Chart {
  #points = [];
  #unit = "";
  #missing = "";
  #age = 0; // of the point that is being read

  /** `least` is the lowest top of the axis, so that noise near zero looks small. */
  constructor(figure, { format, least }) {
    this.format = format;
    this.least = least;
    this.reading = html("p", { class: "reading" });
    this.plot = svg("svg", { role: "slider", tabindex: 0, "aria-label": figure.textContent, "aria-valuemax": 0 });
    figure.append(this.reading, this.plot);
    this.plot.onpointerdown = this.plot.onpointermove = (event) => {
      const x = event.clientX - this.plot.getBoundingClientRect().left;
      this.#read((60 * this.#minutes * (this.#right - x)) / (this.#right - LEFT));
    };
    // A finger leaves as soon as it lifts, so its reading stays until the chart loses focus.
    this.plot.onpointerleave = (event) => event.pointerType === "mouse" && this.#read(0);
    this.plot.onblur = this.plot.onpointercancel = () => this.#read(0);
    this.plot.onkeydown = (event) => {
      if (!(event.key in SECONDS_BACK) || event.altKey || event.metaKey) return;
      event.preventDefault();
      this.#read(this.#age + SECONDS_BACK[event.key]);
    };
    new ResizeObserver(() => this.#draw()).observe(figure);
  }

  /**
   * Points are {age, value}, oldest first, with the age in seconds. A null value is a gap in the
   * line, and is read as `missing`.
   */
  show(points, unit, missing) {
    [this.#points, this.#unit, this.#missing] = [points, unit, missing];
    this.#draw();
  }

  get #oldest() {
    return Math.round(this.#points[0]?.age ?? 0);
  }

  get #minutes() {
    return Math.min(Math.max(Math.round(this.#oldest / 60 + 0.4), 1), 5);
  }

  get #right() {
    return Math.max(this.plot.clientWidth - AXIS, LEFT + 1);
  }

  #read(age) {
    this.#age = Math.min(Math.max(Math.round(age), 0), this.#oldest);
    this.#draw();
  }

  #draw() {
    const points = this.#points, right = this.#right, minutes = this.#minutes;
    const top = roundUp(Math.max(this.least, ...points.map((point) => point.value)));
    const x = (point) => right - Math.min(point.age / (60 * minutes), 1) * (right - LEFT);
    const y = (value) => FLOOR - (value / top) * (FLOOR - TOP);
    const read = points.find((point) => Math.round(point.age) <= this.#age), known = read?.value != null;
    const figure = known ? this.format(read.value) : "";
    const words = (known ? this.#unit : this.#missing) + (this.#age ? `, ${this.#age} s ago` : "");

    update(this.reading, [html("b", {}, figure || "–"), html("span", { class: "quiet" }, words)]);
    this.plot.ariaValueMin = -this.#oldest;
    this.plot.ariaValueNow = -this.#age;
    this.plot.ariaValueText = `${figure} ${words}`.trim();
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
