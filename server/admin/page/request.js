// One request of the record, as a row that opens.

const BINARY_BODY = /^data:[^,]*;base64,/;

// A body that is cut within a character loses that too.
const CHARACTER_BYTES = 4;

const bytesOf = (body) =>
  BINARY_BODY.test(body) ? atob(body.replace(BINARY_BODY, "")).length : new Blob([body]).size;

// The record cuts the body, or else the head. The page may have asked for less than it has.
function cutsOf(request) {
  const shown = request.body_bytes > 0 ? bytesOf(request.body) : 0;
  const lacksBody = shown < request.body_bytes;
  const isByPage = lacksBody && shown + CHARACTER_BYTES > request.askedBytes;
  return { shown, lacksBody, isByPage, lacksHead: request.truncated && !lacksBody };
}

function cutWords(request, { shown, isByPage }) {
  const cause = !isByPage ? "--record-body, or memory, allowed no more"
    : request.isDropped ? "The record has dropped the request"
    : "The page asks for no more";
  return `The body is cut: this is the first ${formatBytes(shown)} of ` +
    `${formatBytes(request.body_bytes)}. ${cause}.`;
}

// In microseconds. What is neither in the queue nor on a thread is a delay, or the client's pace.
function timesOf({ duration_us, queue_us, handler_us }) {
  const whole = Math.max(duration_us, queue_us + handler_us);
  return { whole, queued: queue_us, ran: handler_us, other: whole - queue_us - handler_us };
}

const TIME_PARTS = {
  queued: ["waiting for a thread", "orange"],
  ran: ["running", "blue"],
  other: ["waiting for a delay or the client", "grey"],
};

const timeBar = (times) =>
  element("span", { class: "times", "aria-hidden": true },
    ...Object.entries(TIME_PARTS).map(([part, [, colour]]) =>
      element("span", { style: `--series: var(--${colour}); flex: ${times[part]}` })));

const routeButton = (route, text = route) =>
  element("button", { class: "link", "data-route": route, title: "Find its requests" }, text);

function requestDetails(request) {
  const { method, target, protocol, headers, body, nearest } = request;
  const times = timesOf(request);
  const cuts = cutsOf(request);
  const facts = {
    outcome: request.outcome,
    route: routeButton(request.route),
    client: `${request.peer} port ${request.peer_port}`,
    worker: request.worker,
    connection: request.connection,
    body: formatBytes(request.body_bytes),
    id: request.id,
  };
  const lines = [
    `${method} ${target} ${protocol}`,
    ...headerLines(headers),
    ...(body ? ["", body] : []),
  ];
  const note = (key, text) => element("p", { class: "warning", "data-key": key }, text);
  return [
    element("dl", { class: "legend" },
      reading(request.outcome === "streaming" ? "until its first byte" : "in all",
        formatDuration(times.whole / 1e6), { class: "plain" }),
      ...Object.entries(TIME_PARTS).map(([part, [label, colour]]) =>
        reading(label, formatDuration(times[part] / 1e6), paint({ style: "", colour })))),
    element("dl", {}, ...Object.entries(facts).map(([label, value]) => reading(label, value))),
    nearest && element("pre", { class: "nearest", "data-key": "nearest" },
      `No stub took it; ${nearest}`),
    element("pre", { "data-key": "text", tabindex: 0 }, lines.join("\n")),
    cuts.lacksHead && note("head", "The head is cut: the record left out its last headers."),
    cuts.lacksBody && note("body", cutWords(request, cuts)),
  ].filter(Boolean);
}

function requestTags({ outcome, isDropped, nearest, truncated, body_bytes, body }) {
  const ending = outcome === "streaming" && isDropped ? "streaming when last seen" : outcome;
  return [
    outcome !== "served" && ending,
    nearest && "no stub",
    truncated && (body_bytes > bytesOf(body) ? "body cut" : "head cut"),
  ].filter(Boolean);
}

function requestItem(request, isOpen) {
  const { id, time, status, method, target, outcome } = request;
  const times = timesOf(request);
  return element("details", { "data-key": id, ...(isOpen && { open: "" }) },
    element("summary", {},
      element("time", { title: time }, formatTime(Date.parse(time) / 1000)),
      element("b", { class: statusTone(status) }, status),
      element("span", { class: "target" }, `${method} ${target}`),
      element("span", { class: "tags" },
        ...requestTags(request).map((tag) => element("span", {}, tag))),
      timeBar(times),
      element("span", { class: "figure" },
        outcome === "streaming" ? "…" : formatDuration(times.whole / 1e6))),
    ...(isOpen ? requestDetails(request) : []));
}
