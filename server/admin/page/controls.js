// The fields of --control. Each follows the server until it is edited, and only those that were
// edited are sent. The server judges every value.

const asText = { show: (input, value) => (input.value = value), read: (input) => input.value };

const FIELDS = {
  threads: asText,
  queue: asText,
  routes: {
    show: (input, routes) => (input.value = routes.join("\n")),
    read: (input) => input.value.split("\n").filter((line) => line.trim() !== ""),
  },
  ready: { show: (input, ready) => (input.checked = ready), read: (input) => input.checked },
};

const controls = byId("controls");
const edited = new Set();

function showSettings(settings) {
  for (const [name, field] of Object.entries(FIELDS))
    if (!edited.has(name)) field.show(controls.elements[name], settings[name]);
}

// Beside the field that it names, or else beside the buttons.
function showControlError({ error = "", field }) {
  for (const name of Object.keys(FIELDS)) {
    controls.elements[name].ariaInvalid = name === field;
    setText(byId(`${name}-error`), name === field ? error : "");
  }
  setText(byId("controls-error"), field in FIELDS ? "" : error);
}

async function sendChange(options, done) {
  const fieldset = controls.querySelector("fieldset");
  const focused = document.activeElement;
  setText(byId("controls-done"), "");
  fieldset.disabled = true;
  const { status, body } = await ask("control", options);
  fieldset.disabled = false;
  showControlError(status === 200 ? {} : body);
  (body.field in FIELDS ? controls.elements[body.field] : focused).focus();
  if (status !== 200) return;
  edited.clear();
  showSettings(body);
  setText(byId("controls-done"), done);
}

controls.addEventListener("input", ({ target }) => {
  edited.add(target.name);
  setText(byId("controls-done"), "");
});

controls.addEventListener("submit", (event) => {
  const values = [...edited].map((name) => [name, FIELDS[name].read(controls.elements[name])]);
  event.preventDefault();
  sendChange({ method: "PATCH", body: Object.fromEntries(values) }, "Applied");
});

byId("undo").addEventListener("click", () =>
  sendChange({ method: "DELETE" }, "Back to the configured settings"));
