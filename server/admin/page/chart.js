// A chart of samples against time, in SVG. Its legend shows the newest sample, or the one under
// the pointer. A series is { label, colour, style, read }, and its style "line", "area",
// "stack" (on top of the series before it) or "bound".

const MARGIN = { left: 46, top: 6, bottom: 18 };

function shape(tag, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

function paint(target, series) {
  target.classList.add(series.style);
  target.style.setProperty("--series", `var(--${series.colour})`);
  return target;
}

// Round values from 0 to just past `highest`, at least `leastStep` apart.
function ticksUpTo(highest, leastStep) {
  const rough = Math.max(highest / 4, leastStep);
  const decade = 10 ** Math.floor(Math.log10(rough));
  const step = decade * [1, 2, 5, 10].find((factor) => factor * decade >= rough);
  const steps = Math.max(Math.ceil(highest / step), 1);
  return Array.from({ length: steps + 1 }, (_, index) => index * step);
}

// For each series, a { time, low, high } for each sample; `high` is NaN where nothing is known.
function layersOf(allSeries, samples) {
  let below = [];
  return allSeries.map((series) => {
    below = samples.map((sample, index) => {
      const low = series.style === "stack" ? (below[index]?.high ?? 0) : 0;
      return { time: sample.time, low, high: low + series.read(sample) };
    });
    return below;
  });
}

function unbrokenRuns(points) {
  const runs = [[]];
  for (const point of points) {
    if (Number.isNaN(point.high)) runs.push([]);
    else runs.at(-1).push(point);
  }
  return runs.filter((run) => run.length > 0);
}

function drawLayer(points, { x, y }) {
  const trace = (run, side) =>
    run.map((point) => `${x(point.time).toFixed(1)},${y(point[side]).toFixed(1)}`);
  const runs = unbrokenRuns(points);
  const fills = runs.map((run) => `M${[...trace(run, "high"), ...trace(run, "low").reverse()]}Z`);
  const edges = runs.map((run) => `M${trace(run, "high")}h0`); // "h0" shows a lone point
  return shape("g", {},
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

class Chart {
  constructor(figure, { series, format, leastStep = 1 }) {
    Object.assign(this, { series, format, leastStep });
    this.when = element("span");
    this.legend = element("dl", ...series.map((one) => paint(reading(one.label, ""), one)));
    this.svg = shape("svg", { "aria-hidden": true });
    figure.querySelector("figcaption").append(this.when);
    figure.append(this.legend, this.svg);
  }

  // How far across the plot a pointer event is, from 0 to 1.
  shareAt(event) {
    const { left, width } = this.svg.getBoundingClientRect();
    return Math.max(event.clientX - left - MARGIN.left, 0) / (width - MARGIN.left);
  }

  // `view` has the samples, the `span` of seconds up to `now`, and the `pointed` sample, if any.
  draw(view) {
    this.showReadings(view);
    const layers = layersOf(this.series, view.samples);
    const highest = layers.flat().reduce((most, point) => Math.max(most, point.high || 0), 0);
    const ticks = ticksUpTo(highest, this.leastStep);
    const scale = this.scaleFor(view, ticks.at(-1));
    const cursor = view.pointed ? `M${scale.x(view.pointed.time)},0V${scale.y(0)}` : "";
    this.svg.replaceChildren(
      ...drawValueAxis(ticks, this.format, scale),
      ...drawTimeAxis(view, scale),
      // In reverse, so that the first series lies on top.
      ...layers.map((layer, index) => paint(drawLayer(layer, scale), this.series[index])).reverse(),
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

  showReadings({ samples, pointed, now }) {
    const sample = pointed ?? samples.at(-1) ?? {};
    setText(this.when, pointed ? `${formatAge(now - pointed.time)} ago` : "");
    this.legend.querySelectorAll("dd").forEach((readout, index) => {
      const value = this.series[index].read(sample);
      setText(readout, value === undefined ? "–" : this.format(value));
    });
  }
}
