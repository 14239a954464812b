// A chart of samples against time, in SVG. Its legend shows the newest values, or those under the
// cursor. A series is { label, colour, style, values }. Its style is "line", "area", "stack" (on
// top of the series before it) or "bound"; values(samples) gives a number or undefined for each.

const MARGIN = { left: 46, top: 14, bottom: 18 };
const MARK_LETTER_WIDTH = 6.5;
const MARK_LETTERS = 16;

// Slow requests end only in some seconds, so the legend looks back this far for a value.
const LEGEND_SECONDS = 10;

const paint = ({ style, colour }) => ({ class: style, style: `--series: var(--${colour})` });

// Round values from 0 to just past `highest`, at least `leastStep` apart.
function ticksUpTo(highest, leastStep) {
  const rough = Math.max(highest / 4, leastStep);
  const decade = 10 ** Math.floor(Math.log10(rough));
  const step = decade * [1, 2, 5, 10].find((factor) => factor * decade >= rough);
  const steps = Math.max(Math.ceil(highest / step), 1);
  return Array.from({ length: steps + 1 }, (_, index) => index * step);
}

// For each series, a point for each sample in view that has a value.
function layersOf(allSeries, { samples, now, span }) {
  let below = [];
  return allSeries.map((series) => {
    below = series.values(samples).map((value, index) => {
      const low = series.style === "stack" ? (below[index]?.high ?? 0) : 0;
      return { sample: samples[index], value, low, high: low + value };
    });
    return below.filter(({ sample, value }) => value !== undefined && sample.time >= now - span);
  });
}

function drawLayer(points, series, { x, y }) {
  const trace = (run, side) =>
    run.map((point) => `${x(point.sample.time).toFixed(1)},${y(point[side]).toFixed(1)}`);
  const runs = runsOf(points, (point, before) => follows(point.sample, before.sample));
  const fills = runs.map((run) => `M${[...trace(run, "high"), ...trace(run, "low").reverse()]}Z`);
  const edges = runs.map((run) => `M${trace(run, "high")}h0`); // "h0" shows a lone point
  return shape("g", paint(series),
    shape("path", { class: "fill", d: fills.join("") }),
    shape("path", { class: "edge", d: edges.join("") }));
}

function drawValueAxis(ticks, format, { y, width }) {
  return ticks.flatMap((tick) => [
    shape("path", { class: "grid", d: `M${MARGIN.left},${y(tick)}H${width}` }),
    shape("text", { x: MARGIN.left - 6, y: y(tick) + 4, "text-anchor": "end" }, format(tick)),
  ]);
}

function drawTimeAxis({ now, span }, { x, height }) {
  return [[span, "start"], [span / 2, "middle"], [0, "end"]].map(([age, anchor]) =>
    shape("text", { x: x(now - age), y: height - 2, "text-anchor": anchor },
      age ? `${formatAge(age)} ago` : "now"));
}

// "set threads=4 routes=[GET /a /status/503]" is "threads=4 routes".
function gistOf(change) {
  if (change.startsWith("set ")) return change.replace(/^set |=\[.*/gs, "");
  return change.includes("stubs") ? "stubs" : "undo";
}

// Newest first, each named if there is room.
function drawMarks({ events, now, span }, { x, y }) {
  let taken = Infinity;
  return events.filter(({ time, kind }) => time >= now - span && kind in EVENTS).reverse()
    .map(({ time, kind, cause }) => {
      const { tone, mark: name } = EVENTS[kind];
      const letters = Math.min(Math.floor(x(time) / MARK_LETTER_WIDTH), MARK_LETTERS);
      const mark = shorten(kind === "control" && cause ? gistOf(cause) : name, letters);
      const hasRoom = x(time) < taken;
      if (hasRoom) taken = x(time) - (mark.length + 1) * MARK_LETTER_WIDTH;
      return shape("g", { class: `mark ${tone}`, "data-kind": kind },
        shape("path", { d: `M${x(time)},${hasRoom ? 0 : MARGIN.top}V${y(0)}` }),
        shape("text", { x: x(time) - 3, y: 8, "text-anchor": "end" }, hasRoom ? mark : ""));
    });
}

class Chart {
  constructor(figure, { series, format, leastStep = 1 }) {
    Object.assign(this, { series, format, leastStep });
    const caption = figure.querySelector("figcaption");
    this.when = element("span", {});
    this.legend = element("dl", { class: "legend" });
    this.svg = shape("svg", { "aria-hidden": true });
    this.plot = element("div",
      { class: "plot", tabindex: 0, role: "slider", "aria-label": caption.textContent }, this.svg);
    caption.append(this.when);
    figure.append(this.legend, this.plot);
  }

  // How far across the plot a pointer event is, from 0 to 1.
  shareAt(event) {
    const { left, width } = this.svg.getBoundingClientRect();
    return Math.max(event.clientX - left - MARGIN.left, 0) / (width - MARGIN.left);
  }

  // `view` has the samples and events, the `span` of seconds up to `now`, and the time of the
  // `cursor`, if there is one.
  draw(view) {
    const layers = layersOf(this.series, view);
    const highest = layers.flat().reduce((most, point) => Math.max(most, point.high), 0);
    const ticks = ticksUpTo(highest, this.leastStep);
    const scale = this.scaleFor(view, ticks.at(-1));
    const cursor = view.cursor ? `M${scale.x(view.cursor)},0V${scale.y(0)}` : "";
    this.showReadings(layers, view);
    this.svg.replaceChildren(
      ...drawValueAxis(ticks, this.format, scale),
      ...drawTimeAxis(view, scale),
      // In reverse, so that the first series lies on top.
      ...layers.map((layer, index) => drawLayer(layer, this.series[index], scale)).reverse(),
      ...drawMarks(view, scale),
      shape("path", { class: "cursor", d: cursor }));
  }

  scaleFor({ now, span }, top) {
    const { width, height } = this.svg.getBoundingClientRect();
    const floor = height - MARGIN.bottom;
    return {
      width,
      height,
      x: (time) => width - ((now - time) / span) * (width - MARGIN.left),
      y: (value) => floor - (value / top) * (floor - MARGIN.top),
    };
  }

  showReadings(layers, { cursor, now, span }) {
    const isShown = ({ sample: { time, seconds } }) =>
      cursor ? time - seconds < cursor && cursor <= time : time > now - LEGEND_SECONDS;
    const texts = layers.map((layer) => formatKnown(this.format, layer.findLast(isShown)?.value));
    const when = cursor ? formatTime(cursor) : "";
    const spoken = this.series.map(({ label }, index) => `${label} ${texts[index]}`);
    setText(this.when, when && `at ${when}`);
    update(this.legend,
      ...this.series.map((series, index) => reading(series.label, texts[index], paint(series))));
    this.plot.ariaValueNow = cursor ? Math.round(100 - (100 * (now - cursor)) / span) : 100;
    this.plot.ariaValueText = `${when || "now"}: ${spoken.join(", ")}`;
  }
}
