// Numbers as words, and words as elements. All that the server says enters the page as text.

const compact = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });
const threeDigits = (number) => Number(number.toPrecision(3));

const formatExact = (number) => number.toLocaleString("en");
const formatCount = (number) => (number < 1e4 ? formatExact(number) : compact.format(number));
const formatRate = (number) => compact.format(number);

function formatDuration(seconds) {
  if (seconds === 0) return "0";
  if (seconds < 1e-3) return `${threeDigits(seconds * 1e6)} µs`;
  if (seconds < 1) return `${threeDigits(seconds * 1e3)} ms`;
  return `${threeDigits(seconds)} s`;
}

// The two largest units: "45s", "2m", "3h 20m".
function formatAge(seconds) {
  const parts = [
    [seconds / 86400, "d"],
    [(seconds / 3600) % 24, "h"],
    [(seconds / 60) % 60, "m"],
    [seconds % 60, "s"],
  ];
  const first = parts.findIndex(([count]) => count >= 1);
  if (first < 0) return "0s";
  const shown = parts.slice(first, first + 2).filter(([count]) => count >= 1);
  return shown.map(([count, unit]) => Math.floor(count) + unit).join(" ");
}

function formatBytes(bytes) {
  const units = ["B", "KiB", "MiB", "GiB", "TiB", "PiB"];
  const power = Math.min(Math.floor(Math.log2(Math.max(bytes, 1)) / 10), units.length - 1);
  return `${threeDigits(bytes / 1024 ** power)} ${units[power]}`;
}

function element(tag, ...children) {
  const made = document.createElement(tag);
  made.append(...children);
  return made;
}

const reading = (label, value) => element("div", element("dt", label), element("dd", value));

// Replacing equal text would drop the reader's selection, and make a screen reader say it again.
function setText(target, text) {
  if (target.textContent !== text) target.textContent = text;
}
