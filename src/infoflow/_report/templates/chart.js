// Axes and marks in SVG. Text enters the page only through textContent, never as markup.
const LETTER = 7; // pixels that a digit takes at most
const PALETTE = [
  "#1f77b4", "#ff7f0e", "#2ca02c", "#d62728", "#9467bd",
  "#8c564b", "#e377c2", "#7f7f7f", "#bcbd22", "#17becf",
];
const MOST_NAMED = 20;

function colourOf(place) {
  return PALETTE[place] ?? `hsl(${(place * 137.5) % 360} 60% 45%)`;
}

function addMark(svg, tag, attributes, text = "") {
  const mark = document.createElementNS(svg.namespaceURI, tag);
  for (const [name, value] of Object.entries(attributes)) mark.setAttribute(name, value);
  mark.textContent = text;
  return svg.appendChild(mark);
}

function addElement(parent, tag, text = "") {
  const element = document.createElement(tag);
  element.textContent = text;
  return parent.appendChild(element);
}

function numberText(value) {
  const text = Math.abs(value) < 1e-3 && value ? value.toExponential() : String(value);
  return text.replaceAll("-", "−");
}

// Round values, as many as have room. They stay short: tiny and huge ones are written in a `unit`,
// and those that differ only in late digits as distances from an `origin`.
function ticksOf({ range: [low, high], whole }, length, roomFor) {
  const digit = Math.floor(Math.log10(high - low));
  const power = Number(`1e${digit}`);
  const rounded = (value) => Number(value.toPrecision(14));
  const origin = Math.abs(low) > 50 * power ? rounded(Math.round(low / power) * power) : 0;
  const unit = digit < -1 || digit > 2 ? power : 1;
  let ticks = [];
  for (const factor of [0.2, 0.5, 1, 2, 5]) {
    const gap = whole ? Math.max(factor * power, 1) : factor * power;
    const first = Math.ceil((low - origin) / gap);
    const count = Math.floor((high - origin) / gap) - first + 1;
    if (count < 2 && ticks.length > 1) return { ticks: [ticks[0], ticks.at(-1)], origin, unit };
    ticks = Array.from({ length: count }, (_, place) => (first + place) * gap)
      .map((value) => ({ value: origin + value, text: numberText(rounded(value / unit)) }));
    const widest = Math.max(...ticks.map(({ text }) => text.length));
    if (count <= 7 && (length * gap) / (high - low) >= roomFor(widest)) break;
  }
  return { ticks, origin, unit };
}

// The [value, name] pairs that lie in the range, or as many of them as have room.
function namedTicksOf({ range: [low, high], names }, length) {
  const ticks = [];
  for (const [value, text] of names.filter(([place]) => low <= place && place <= high)) {
    const gap = ticks.length ? (length * (value - ticks.at(-1).value)) / (high - low) : Infinity;
    if (gap >= 15) ticks.push({ value, text });
  }
  return { ticks, origin: 0, unit: 1 };
}

function widthOf(svg, text) {
  const mark = addMark(svg, "text", {}, text);
  const width = mark.getComputedTextLength();
  mark.remove();
  return width;
}

function scaleNote({ label }, { origin, unit }) {
  const parts = [];
  if (unit !== 1) parts.push(`× ${unit.toExponential().replace("+", "").replace("-", "−")}`);
  if (origin) parts.push(`${origin < 0 ? "−" : "+"} ${numberText(Math.abs(origin))}`);
  return parts.length ? [`${label} = axis ${parts.join(" ")}`] : [];
}

function scaleOf([low, high], from, to) {
  return (value) => from + ((value - low) / (high - low)) * (to - from);
}

// Clears the figure and draws its axes at the size that it has, so that text never shrinks.
// Returns the area inside them, and the maps from values to positions.
function startChart(figure, across, up) {
  const svg = figure.querySelector("svg");
  const [width, height] = [svg.clientWidth || 340, svg.clientHeight || 300];
  const [top, bottom, right] = [8, height - 36, width - 8];
  const rows = up.names ? namedTicksOf(up, bottom - top) : ticksOf(up, bottom - top, () => 22);
  const room = (text) => Math.min(widthOf(svg, text), width / 2); // wide letters are squeezed
  const left = 20 + Math.max(4 * LETTER, ...rows.ticks.map(({ text }) => room(text)));
  const columns = ticksOf(across, right - left, (letters) => LETTER * letters + 12);
  const [x, y] = [scaleOf(across.range, left, right), scaleOf(up.range, bottom, top)];
  const [centred, stroke] = [{ "text-anchor": "middle" }, "#e8ebef"];
  const inside = (middle, text) => Math.min(middle, width - (LETTER * text.length) / 2);
  svg.setAttribute("viewBox", `0 0 ${width} ${height}`);
  svg.replaceChildren();
  for (const { value, text } of columns.ticks) {
    addMark(svg, "line", { x1: x(value), x2: x(value), y1: top, y2: bottom, stroke });
    addMark(svg, "text", { x: inside(x(value), text), y: bottom + 18, ...centred }, text);
  }
  for (const { value, text } of rows.ticks) {
    addMark(svg, "line", { x1: left, x2: right, y1: y(value), y2: y(value), stroke });
    const fit = { textLength: room(text), lengthAdjust: "spacingAndGlyphs" };
    addMark(svg, "text", { x: left - 4, y: y(value) + 3, "text-anchor": "end", ...(up.names && fit) }, text);
  }
  addMark(svg, "path", { d: `M${left} ${top}V${bottom}H${right}`, fill: "none", stroke: "#8c959f" });
  addMark(svg, "text", { x: inside((left + right) / 2, across.label), y: height - 3, ...centred }, across.label);
  const transform = `translate(11 ${Math.max((top + bottom) / 2, (LETTER * up.label.length) / 2)}) rotate(-90)`;
  addMark(svg, "text", { transform, ...centred }, up.label);
  figure.querySelector(".scales").textContent = [...scaleNote(across, columns), ...scaleNote(up, rows)].join("; ");
  return { svg, x, y, area: { left, right, top, bottom } };
}

function showLegend(figure, entries) {
  const legend = figure.querySelector(".legend");
  legend.replaceChildren();
  for (const [name, colour] of entries.length <= MOST_NAMED ? entries : []) {
    const entry = addElement(legend, "span");
    addElement(entry, "i").style.color = colour;
    entry.append(name);
  }
}
