// One request of the record, as a row that opens.

// A body that is cut within a character loses that too.
const CHARACTER_BYTES = 4;

// Bytes that cannot be read are escaped, so that the text among them can, as in gRPC or an upload.
const printableBody = ({ body, isBinary }) =>
  body.replace(isBinary ? /[^\t\n\r -~]/g : /[^\t\n\r -~\x80-\uffff]/g,
    (byte) => `\\x${byte.charCodeAt().toString(16).padStart(2, "0")}`);

// What is missing of a request, as a tag and in words; or undefined. The page may have asked for
// less of the body than the record has.
function cutOf({ shownBytes, body_bytes, headers, truncated, askedBytes, isDropped }) {
  const declared = Number(headers["Content-Length"]);
  if (shownBytes < body_bytes) {
    const isByRecord = shownBytes + CHARACTER_BYTES <= askedBytes;
    const cause = isByRecord ? "--record-body, or memory, allowed no more"
      : isDropped ? "The record has dropped the request" : "The page asks for no more";
    const part = `the first ${formatBytes(shownBytes)} of ${formatBytes(body_bytes)}`;
    return { tag: "body cut", words: `The body is cut: this is ${part}. ${cause}.` };
  }
  if (!truncated) return undefined;
  if (declared > body_bytes) {
    const part = `${formatBytes(body_bytes)} of ${formatBytes(declared)}`;
    return { tag: "body cut", words: `The body is cut: the request ended when ${part} had come.` };
  }
  const words = "The record left out its last headers, or it ended before its body had come.";
  return { tag: "incomplete", words };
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
  const cut = cutOf(request);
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
    ...(body ? ["", printableBody(request)] : []),
  ];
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
    cut && element("p", { class: "warning", "data-key": "cut" }, cut.words),
  ].filter(Boolean);
}

function requestTags(request) {
  const { outcome, isDropped, nearest, truncated } = request;
  const ending = outcome === "streaming" && isDropped ? "streaming when last seen" : outcome;
  return [
    outcome !== "served" && ending,
    nearest && "no stub",
    truncated && cutOf(request).tag,
  ].filter(Boolean);
}

function requestItem(request, isOpen) {
  const { id, time, status, method, target, outcome } = request;
  const times = timesOf(request);
  return element("details", { "data-key": id, ...(isOpen && { open: "" }) },
    element("summary", {},
      element("time", { title: time }, formatTime(Date.parse(time) / 1000)),
      element("b", { class: statusTone(status) }, status),
      element("span", { class: "target" }, method ? `${method} ${target}` : "(no request line)"),
      element("span", { class: "tags" },
        ...requestTags(request).map((tag) => element("span", {}, tag))),
      timeBar(times),
      element("span", { class: "figure" },
        outcome === "streaming" ? "…" : formatDuration(times.whole / 1e6))),
    ...(isOpen ? requestDetails(request) : []));
}
