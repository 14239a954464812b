// The latest requests, under --record.

const LATEST = 20;

function requestItem(request) {
  const { method, target, protocol, status, outcome, headers, body, body_bytes } = request;
  const facts = {
    outcome,
    route: request.route,
    client: `${request.peer} port ${request.peer_port}`,
    worker: request.worker,
    waited: formatDuration(request.queue_us / 1e6),
    ran: formatDuration(request.handler_us / 1e6),
    body: formatBytes(body_bytes),
  };
  const lines = [
    `${method} ${target} ${protocol}`,
    ...Object.entries(headers).map(([name, value]) => `${name}: ${value}`),
    ...(request.truncated ? ["…"] : []),
    ...(body ? ["", body] : []),
  ];
  return element("details", { "data-key": request.id },
    element("summary", {},
      element("time", {}, formatTime(Date.parse(request.time) / 1000)),
      element("b", { class: statusTone(status) }, status),
      element("span", { class: "target" }, `${method} ${target}`),
      element("span", { class: "quiet" }, outcome === "served" ? facts.ran : outcome)),
    element("dl", {}, ...Object.entries(facts).map(([label, value]) => reading(label, value))),
    element("pre", {}, lines.join("\n")));
}

let isPointedAt = false;

byId("latest").addEventListener("pointerenter", () => (isPointedAt = true));
byId("latest").addEventListener("pointerleave", () => (isPointedAt = false));

// The list holds still while it is being read, or under load nobody could open a request.
function showRequests({ requests }) {
  const list = byId("latest");
  const isHeld = isPointedAt || isSelected(list) || list.querySelector("[open], :focus-visible");
  setText(byId("latest-note"), isHeld ? "paused while you read" : requests[0] ? "" : "none yet");
  if (!isHeld) update(list, ...requests.map(requestItem).reverse());
}
