/** Draws a trace's page from the JSON in it. All plots show the same range of time. */

const UPlot = Reflect.get(globalThis, "uPlot");
const byId = (id) => document.getElementById(id);
const trace = JSON.parse(byId("trace").textContent);

/** The most points of a plot. Intervals are added up to fit, so that a single drop shows at any zoom. */
const POINTS = 400;

/** The fewest intervals that a plot shows. */
const NARROWEST = 10;

const COLOURS = { received: "#4d7c0f", sent: "#0b7a8f", dropped: "#c2410c", held: "#6d28d9" };

const WHOLE_STEPS = [1, 10, 100, 1e3, 1e4, 1e5, 1e6].flatMap((power) => [power, 2 * power, 5 * power]);

const total = Math.floor(trace.duration / trace.step) + 1;

/** The intervals that are shown, and how many of them make a point. */
let view = { from: 0, to: total, stride: 1 };

/** A function for each track that draws it anew. */
const painters = [];

function element(tag, ...children) {
  const made = document.createElement(tag);
  made.append(...children);
  return made;
}

function describe(tag, { heading, rows }) {
  const items = rows.flatMap(([label, text]) => [element("dt", label), element("dd", text)]);
  return [element(tag, heading), element("dl", ...items)];
}

/** Seconds as minutes and seconds. */
function clock(seconds) {
  const tenths = Math.round(seconds * 10);
  const rest = (tenths % 600) / 10;
  return `${Math.floor(tenths / 600)}:${rest < 10 ? "0" : ""}${rest}`;
}

function secondsAt(interval) {
  return interval * trace.step / 1000;
}

/** A track's points in the present view. One more repeats the last, so that its step has a width. */
function pointsOf(intervals) {
  const { from, to, stride } = view;
  const points = Array.from({ length: Math.ceil((to - from) / stride) }, (_, index) => ({
    ...{ received: 0, sent: 0, drops: 0, hold: 0, holdCause: "", dropCauses: new Set() },
    time: secondsAt(from + index * stride),
    seconds: secondsAt(Math.min(stride, to - from - index * stride)),
  }));
  for (const [index, received, sent, drops, hold, holdCause, ...dropCauses] of intervals) {
    if (index < from || index >= to) continue;
    const point = points[Math.floor((index - from) / stride)];
    point.received += received;
    point.sent += sent;
    point.drops += drops;
    if (hold > point.hold) Object.assign(point, { hold, holdCause });
    for (const cause of dropCauses) point.dropCauses.add(cause);
  }
  return [...points, { ...points.at(-1), time: secondsAt(to) }];
}

/** Makes a plot, and gives the function that fills it. Each line has `y` and `text`, which take a point. */
function plot(parent, { height, units, lines }) {
  let points = [];
  const width = () => parent.clientWidth;
  const fromZero = { range: (_plot, _least, most) => [0, Math.max(most, 1) * 1.05] };
  const zoomToSelection = (chart) => {
    const { left, width } = chart.select;
    if (width < 4) return;
    const [from, to] = [left, left + width].map((x) => chart.posToVal(x, "x") / secondsAt(1));
    chart.setSelect({ width: 0, height: 0 }, false);
    show(from, to);
  };
  const chart = new UPlot(
    {
      width: width(),
      height,
      cursor: { y: false, drag: { setScale: false }, bind: { dblclick: () => () => show(0, total) } },
      hooks: { setSelect: [zoomToSelection] },
      scales: { x: { time: false }, left: fromZero, right: fromZero },
      axes: [
        {
          size: 30,
          space: 70,
          incrs: [0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 1800, 3600, 21600, 86400, 864000],
          values: (_, ticks) => ticks.map(clock),
        },
        { scale: "left", label: units[0], size: 60 },
        { scale: "right", label: units[1], size: 50, side: 1, grid: { show: false }, incrs: WHOLE_STEPS },
      ].slice(0, units.length + 1),
      // A plot without a right axis leaves its room, so that all plots line up.
      padding: [10, units[1] ? 0 : 80, 0, 0],
      series: [
        { label: "time", value: (_, seconds) => seconds === null ? "" : clock(seconds) },
        ...lines.map(({ label, colour, scale = "left", text }) => ({
          label,
          scale,
          stroke: colour,
          fill: `${colour}22`,
          points: { show: false },
          paths: UPlot.paths.stepped({ align: 1 }),
          value: (_plot, _value, _series, index) => points[index] ? text(points[index]) : "",
        })),
      ],
    },
    undefined,
    parent,
  );
  addEventListener("resize", () => chart.setSize({ width: width(), height }));
  return (next) => {
    points = next;
    chart.setData([points.map(({ time }) => time), ...lines.map(({ y }) => points.map(y))]);
  };
}

function rateLine(label) {
  const y = (point) => point[label] * 8 / 1000 / point.seconds;
  return { label, colour: COLOURS[label], y, text: (point) => `${y(point).toFixed(1)} kbit/s` };
}

const SHAPING_LINES = [{
  label: "longest hold",
  colour: COLOURS.held,
  y: ({ hold }) => hold,
  text: ({ hold, holdCause }) => hold > 0 ? `${hold} ms (${holdCause})` : "none",
}, {
  label: "Objects dropped",
  colour: COLOURS.dropped,
  scale: "right",
  y: ({ drops }) => drops,
  text: ({ drops, dropCauses }) => drops > 0 ? `${drops} (${[...dropCauses].join(", ")})` : "none",
}];

function addTrack(track) {
  const plots = element("div");
  byId("tracks").append(element("section", ...describe("h2", track), plots));
  const has = (column) => track.intervals.some((interval) => interval[column] > 0);
  const rates = ["received", "sent"].filter((_, index) => has(index + 1)).map(rateLine);
  const fills = [];
  if (rates.length > 0) fills.push(plot(plots, { height: 140, units: ["kbit/s"], lines: rates }));
  if (has(3) || has(4)) {
    fills.push(plot(plots, { height: 140, units: ["ms", "Objects"], lines: SHAPING_LINES }));
  }
  painters.push(() => {
    const points = pointsOf(track.intervals);
    for (const fill of fills) fill(points);
  });
}

/** Shows these intervals, or the nearest range that the trace has. */
function show(start, end) {
  const length = Math.min(total, Math.max(NARROWEST, Math.round(end - start)));
  const from = Math.min(total - length, Math.max(0, Math.round((start + end - length) / 2)));
  view = { from, to: from + length, stride: Math.ceil(length / POINTS) };
  byId("range").textContent = `${clock(secondsAt(from))} to ${clock(secondsAt(view.to))}, in steps of ${
    secondsAt(view.stride)
  } s. Drag across a plot to zoom.`;
  for (const paint of painters) paint();
}

/** Moves the two ends of the view, by parts of its length. */
function move(start, end) {
  const { from, to } = view;
  show(from + start * (to - from), to + end * (to - from));
}

document.title = `${trace.session.heading}: Sluice trace`;
byId("session").append(...describe("h1", trace.session));
byId("problems").append(...trace.problems.map((text) => element("li", text)));
byId("problems").hidden = trace.problems.length === 0;
trace.tracks.forEach(addTrack);
if (trace.trackCount > trace.tracks.length || trace.trackCount === 0) {
  byId("tracks").append(element("p", `${trace.tracks.length} of ${trace.trackCount} tracks are shown.`));
}
byId("message-count").textContent = `Control messages (${trace.messages.length} of ${trace.messageCount})`;
for (const { time, direction, text, track = "" } of trace.messages) {
  const cells = [clock(time / 1000), direction, text, track].map((cell) => element("td", cell));
  byId("messages").append(element("tr", ...cells));
}
byId("earlier").onclick = () => move(-0.5, -0.5);
byId("later").onclick = () => move(0.5, 0.5);
byId("in").onclick = () => move(0.25, -0.25);
byId("out").onclick = () => move(-0.5, 0.5);
byId("all").onclick = () => show(0, total);
show(0, total);
