// @ts-check
/** For each class, a plot of what was delivered and what was dropped. */

import { byId, element, show, write } from "./dom.js";
import { formatRate } from "./figures.js";

/** @import { SessionView } from "../../hub/overview.ts" */
/** @import { Snapshot } from "./api.js" */
/** @import { Meter } from "./figures.js" */
/** @typedef {{ delivered: number, dropped: number }} Rates */

const UPlot = Reflect.get(globalThis, "uPlot");

const SECONDS = 40;
const HEIGHT = 130;
const MAX_PLOTS = 12;
const KINDS = /** @type {const} */ (["delivered", "dropped"]);

/** What the shipped profiles' classes hold, where their names, which label metrics too, do not say so. */
const SHIPPED_TITLES = new Map([["rest", "video and other tracks"], ["(default)", "all tracks"]]);

/** @param {string} name */
const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();

class Plot {
  #keys = KINDS.map((kind) => element("span", { className: `key ${kind}` }));
  /** @type {({ time: number } & Rates)[]} */
  #samples = [];
  #figure;
  #chart;

  /** @param {string} title */
  constructor(title) {
    this.#figure = element("figure", {}, element("figcaption", {}, element("b", {}, title), ...this.#keys));
    byId("plots").append(this.#figure);
    const axis = {
      stroke: () => colour("quiet"),
      font: "11px system-ui, sans-serif",
      ticks: { show: false },
      grid: { stroke: () => colour("line"), width: 1 },
    };
    /** @param {(value: number) => string} format */
    const labels = (format) => (/** @type {unknown} */ _, /** @type {number[]} */ ticks) => ticks.map(format);
    this.#chart = new UPlot(
      {
        ...this.#size(),
        padding: [10, 12, 0, 0],
        legend: { show: false },
        cursor: { show: false },
        scales: {
          x: { time: false, range: [-SECONDS, 0] },
          y: { range: (/** @type {number[]} */ ...[, , most]) => [0, Math.max(1.1 * (most ?? 0), 10_000)] },
        },
        axes: [
          { ...axis, size: 22, incrs: [10, 20], values: labels((time) => time ? `${time} s` : "now") },
          { ...axis, size: 70, space: 28, values: labels((rate) => rate ? formatRate(rate) : "0") },
        ],
        series: [
          {},
          ...KINDS.map((kind) => ({
            stroke: () => colour(kind),
            fill: () => `${colour(kind)}22`,
            width: 2,
            points: { show: false },
          })),
        ],
      },
      [[], [], []],
      this.#figure,
    );
  }

  #size() {
    return { width: this.#figure.clientWidth, height: HEIGHT };
  }

  fit() {
    const size = this.#size();
    if (size.width !== this.#chart.width) this.#chart.setSize(size);
  }

  /**
   * @param {number} now
   * @param {Rates} rates
   */
  add(now, rates) {
    const samples = this.#samples = this.#samples.filter(({ time }) => time > now - SECONDS - 2);
    samples.push({ time: now, ...rates });
    this.#keys.forEach((key, index) => {
      const kind = KINDS[index] ?? "delivered";
      write(key, `${formatRate(rates[kind])} ${kind}`);
    });
    // A time without a rate is a gap in the line.
    const series = KINDS.map((kind) => samples.map((sample) => sample[kind] >= 0 ? sample[kind] : null));
    this.#chart.setData([samples.map(({ time }) => time - now), ...series]);
  }

  /** Keeps the lines, and takes away the present rates. */
  blank() {
    this.#keys.forEach((key, index) => write(key, `– ${KINDS[index]}`));
  }

  remove() {
    this.#chart.destroy();
    this.#figure.remove();
  }
}

/** The plots of some sessions, summed by the name of the class. */
export class Plots {
  /** @type {Map<string, Plot>} */
  #plots = new Map();

  constructor() {
    new ResizeObserver(() => requestAnimationFrame(() => this.#fit())).observe(byId("plots"));
  }

  /** Marks a time for which the relay gave no figures. */
  interrupt() {
    for (const plot of this.#plots.values()) plot.blank();
  }

  #fit() {
    for (const plot of this.#plots.values()) plot.fit();
  }

  /**
   * @param {SessionView[]} sessions
   * @param {Meter} meter
   * @param {Snapshot} snapshot
   */
  update(sessions, meter, { time, relay }) {
    /** @type {Map<string, Rates>} */
    const totals = new Map();
    for (const { id, profile, classes } of sessions) {
      const titles = Object.hasOwn(relay.descriptions, profile) ? SHIPPED_TITLES : undefined;
      for (const row of classes.filter(({ offered }) => offered.objects > 0)) {
        const title = titles?.get(row.name) ?? row.name;
        const total = totals.get(title) ?? { delivered: NaN, dropped: NaN };
        for (const kind of KINDS) {
          // A first count gives no rate, which is not a rate of 0.
          const rate = meter.rate([kind, id, row.name], row[kind].bytes);
          if (rate >= 0) total[kind] = (total[kind] || 0) + rate;
        }
        if (totals.size < MAX_PLOTS) totals.set(title, total);
      }
    }
    show("idle", totals.size === 0);
    for (const [name, plot] of this.#plots) {
      if (!totals.has(name) && this.#plots.delete(name)) plot.remove();
    }
    for (const [name, rates] of [...totals].sort(([a], [b]) => a.localeCompare(b))) {
      const plot = this.#plots.get(name) ?? new Plot(name);
      this.#plots.set(name, plot);
      plot.add(time, rates);
    }
    this.#fit();
  }
}
