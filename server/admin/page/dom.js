// Words as elements. All that the server or a client says enters the page as text.

const byId = (id) => document.getElementById(id);

function withContent(made, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

const element = (tag, attributes, ...children) =>
  withContent(document.createElement(tag), attributes, children);

const shape = (tag, attributes, ...children) =>
  withContent(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

const reading = (label, value, attributes = {}) =>
  element("div", { "data-key": label, ...attributes },
    element("dt", {}, label), element("dd", {}, value));

function isSelected(node) {
  const selection = getSelection();
  return !selection.isCollapsed && selection.getRangeAt(0).intersectsNode(node);
}

// Of a list of <details>.
const openKeys = (list) => [...list.querySelectorAll("[open]")].map(({ dataset }) => dataset.key);

// Replacing equal text would make a screen reader say it again.
function setText(target, text) {
  if (target.textContent !== text) target.textContent = text;
}

function merge(old, fresh) {
  if (old?.nodeName !== fresh.nodeName) return fresh;
  if (old instanceof Text) {
    if (old.data !== fresh.data && !isSelected(old)) old.data = fresh.data;
    return old;
  }
  for (const name of old.getAttributeNames())
    if (!fresh.hasAttribute(name)) old.removeAttribute(name);
  for (const { name, value } of fresh.attributes)
    if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  update(old, ...fresh.childNodes);
  return old;
}

// Like replaceChildren, but in place, so that a selection lasts; selected text holds still.
// Children are matched by their data-key, or else by their position.
function update(target, ...children) {
  const keyOf = (node, index) => node.dataset?.key ?? index;
  const old = new Map([...target.childNodes].map((node, index) => [keyOf(node, index), node]));
  const wanted = children
    .map((child) => (child instanceof Node ? child : new Text(child)))
    .map((fresh, index) => merge(old.get(keyOf(fresh, index)), fresh));
  const kept = new Set(wanted);
  for (const node of [...target.childNodes]) if (!kept.has(node)) node.remove();
  wanted.forEach((node, index) => {
    if (target.childNodes[index] !== node) target.insertBefore(node, target.childNodes[index]);
  });
}

// `columns` maps each heading to the function that gives a row's cell.
function updateTable(table, columns, rows, attributesOf) {
  const cells = (row) => Object.values(columns).map((read) => element("td", {}, read(row)));
  const headings = Object.keys(columns).map((heading) => element("th", {}, heading));
  update(table,
    element("thead", {}, element("tr", {}, ...headings)),
    element("tbody", {}, ...rows.map((row) => element("tr", attributesOf(row), ...cells(row)))));
}
