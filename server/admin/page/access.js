// The parts of the page that the server may keep closed, and the token that opens them.

const isLocked = (stats) => stats.needs_token && token === "";
const mayReadRecord = (stats) => stats.record > 0 && !isLocked(stats);

const showPart = (id, isShown) => (byId(id).closest("section").hidden = !isShown);

// Shows or hides the part that holds the element `id`, by the answer to a question of its own.
function admit(id, { status, body, token: sent }) {
  if (status === 0 || sent !== token) return;
  if (status === 401 && token !== "") {
    token = "";
    setText(byId("token-error"), "The server does not take that token");
  }
  setText(byId("closed"),
    status === 403 ? `The requests, stubs and controls are closed: ${body.error}` : "");
  showPart(id, ![401, 403, 404].includes(status));
}

byId("token").addEventListener("input", () => setText(byId("token-error"), ""));

byId("unlock").addEventListener("submit", (event) => {
  event.preventDefault();
  token = byId("token").value.trim();
  byId("token").value = "";
});
