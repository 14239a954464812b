// Numbers as words.

const compact = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });
const threeDigits = (number) => Number(number.toPrecision(3));

const formatExact = (number) => number.toLocaleString("en");
const formatCount = (number) => (number < 1e4 ? formatExact(number) : compact.format(number));
const formatMany = (count, noun) => `${formatExact(count)} ${noun}${count === 1 ? "" : "s"}`;
const formatKnown = (format, value) => (value === undefined ? "–" : format(value));
const formatTime = (seconds) => new Date(seconds * 1000).toLocaleTimeString();
const shorten = (text, most) => (text.length > most ? `${text.slice(0, most - 1)}…` : text);

function formatRate(number) {
  if (number > 0 && number < 0.05) return "<0.1";
  return compact.format(number < 10 ? Number(number.toFixed(1)) : number);
}

function formatShare(share) {
  if (share > 0.99 && share < 1) return ">99%";
  return share < 0.01 ? "<1%" : `${Math.round(share * 100)}%`;
}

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
