// Axes and marks in SVG. Text enters the page only through textContent, never as markup.
const AREA = { left: 52, right: 330, top: 10, bottom: 288 };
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

function ticksOf({ range: [low, high], whole }) {
  const rough = (high - low) / 6;
  const power = 10 ** Math.floor(Math.log10(rough));
  const round = [1, 2, 5, 10].map((factor) => factor * power).find((size) => size >= rough);
  const gap = whole ? Math.max(round, 1) : round;
  const first = Math.ceil(low / gap);
  const length = Math.floor(high / gap) - first + 1;
  return Array.from({ length }, (_, place) => Number(((first + place) * gap).toPrecision(12)));
}

function scaleOf([low, high], from, to) {
  return (value) => from + ((value - low) / (high - low)) * (to - from);
}

// Clears the figure, draws its axes, and returns the maps from values to positions.
function startChart(figure, across, up) {
  const svg = figure.querySelector("svg");
  const { left, right, top, bottom } = AREA;
  const [x, y] = [scaleOf(across.range, left, right), scaleOf(up.range, bottom, top)];
  const [centred, stroke] = [{ "text-anchor": "middle" }, "#e8ebef"];
  svg.replaceChildren();
  for (const tick of ticksOf(across)) {
    addMark(svg, "line", { x1: x(tick), x2: x(tick), y1: top, y2: bottom, stroke });
    addMark(svg, "text", { x: x(tick), y: bottom + 16, ...centred }, tick);
  }
  for (const tick of ticksOf(up)) {
    addMark(svg, "line", { x1: left, x2: right, y1: y(tick), y2: y(tick), stroke });
    addMark(svg, "text", { x: left - 5, y: y(tick) + 4, "text-anchor": "end" }, up.names?.[tick] ?? tick);
  }
  addMark(svg, "path", { d: `M${left} ${top}V${bottom}H${right}`, fill: "none", stroke: "#8c959f" });
  addMark(svg, "text", { x: (left + right) / 2, y: bottom + 35, ...centred }, across.label);
  const transform = `translate(12 ${(top + bottom) / 2}) rotate(-90)`;
  addMark(svg, "text", { transform, ...centred }, up.label);
  return { svg, x, y };
}

function showLegend(figure, entries) {
  const legend = figure.querySelector(".legend");
  legend.replaceChildren();
  for (const [name, colour] of entries.length <= MOST_NAMED ? entries : []) {
    const entry = addElement(legend, "span");
    addElement(entry, "i").style.background = colour;
    entry.append(name);
  }
}
