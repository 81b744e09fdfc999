// The slider. A figure in a frame is [value, low, high], or null where it was not measured.
const SECONDS_TO_PLAY = 10;

function greatest(values) {
  return values.reduce((most, value) => Math.max(most, value), 0);
}

function isOnPlane(record) {
  return Boolean(record?.x && record?.y);
}

function drawPlane(figure, data, place, chosen) {
  const shown = data.frames.flatMap((frame) => frame.layers).filter(isOnPlane);
  const reach = (axis) => [0, 1.05 * (greatest(shown.flatMap((record) => record[axis])) || 1)];
  const across = { range: reach("x"), label: data.xLabel, whole: data.xLabel === "Checkpoint" };
  const { svg, x, y } = startChart(figure, across, { range: reach("y"), label: data.yLabel });
  const legend = [];
  data.layers.forEach((layer, column) => {
    const [stroke, path] = [colourOf(column), data.frames.map((frame) => frame.layers[column])];
    const trace = (records, opacity) => {
      const points = records.filter(isOnPlane).map((own) => `${x(own.x[0])},${y(own.y[0])}`).join(" ");
      addMark(svg, "polyline", { points, stroke, opacity, fill: "none", "stroke-width": 1.5 });
    };
    trace(path, 0.15);
    trace(path.slice(0, place + 1), 0.6);
    if (path.some(isOnPlane)) legend.push([`layer ${layer.name}`, stroke]);
  });
  const { layers } = data.frames[place];
  // Layers at the ceiling coincide, so the chosen one goes on top.
  [...layers.keys()].filter((column) => column !== chosen).concat(chosen).forEach((column) => {
    const record = layers[column];
    if (!isOnPlane(record)) return;
    const [[cx, left, right], [cy, bottom, top]] = [record.x.map(x), record.y.map(y)];
    const [fill, r] = [colourOf(column), column === chosen ? 7 : 4.5];
    addMark(svg, "path", { d: `M${left} ${cy}H${right}M${cx} ${bottom}V${top}`, stroke: "#1f2328" });
    addMark(svg, "circle", { cx, cy, r, fill, stroke: "#fff" });
  });
  showLegend(figure, legend);
}

function drawClusters(figure, layer, record, { grid, classNames, classTicks }) {
  const [across, up] = layer.axes.map((label, axis) => (
    { label, range: layer.ranges[axis], ...(label === "Class" && { names: classTicks }) }
  ));
  const { svg, area } = startChart(figure, across, up);
  const x = scaleOf([0, grid], area.left, area.right);
  const y = scaleOf([0, grid], area.bottom, area.top);
  record?.points.forEach(([first, second], row) => {
    const fill = colourOf(record.classes[row]);
    addMark(svg, "circle", { cx: x(first), cy: y(second), r: 2.6, fill, opacity: 0.6 });
  });
  const classes = [...new Set(record?.classes)].sort((a, b) => a - b);
  const legend = classes.map((code) => [`class ${classNames[code]}`, colourOf(code)]);
  showLegend(figure, classes.length > 1 ? legend : []);
}

function distanceGroups(record) {
  if (!record) return [];
  if (!record.between.some(Boolean)) return [["all pairs", record.within, "#59636e"]];
  return [
    ["within a class", record.within, "#0f8b8d"],
    ["between classes", record.between, "#a23b72"],
  ];
}

function drawDistances(figure, record, farthest) {
  const groups = distanceGroups(record);
  const tallest = greatest(groups.flatMap(([, shares]) => shares)) || 1;
  const across = { range: [0, farthest], label: "Distance" };
  const up = { range: [0, 1.05 * tallest], label: "Share of pairs" };
  const { svg, x, y } = startChart(figure, across, up);
  for (const [, shares, fill] of groups) {
    const width = farthest / shares.length;
    const stairs = shares.map((share, bin) => `V${y(share)}H${x((bin + 1) * width)}`).join("");
    addMark(svg, "path", { d: `M${x(0)} ${y(0)}${stairs}V${y(0)}Z`, fill, opacity: 0.55 });
  }
  showLegend(figure, groups.map(([name, , colour]) => [name, colour]));
}

function fillTable(table, frame) {
  const body = table.tBodies[0];
  body.replaceChildren();
  for (const record of frame.layers.filter(Boolean)) {
    const row = addElement(body, "tr");
    for (const cell of record.cells) addElement(row, "td", cell);
  }
  labelCells(table);
  table.querySelector(".step")?.replaceChildren(frame.step);
  table.querySelector(".losses").textContent = frame.losses;
}

function connectPlayButton(button, slider, draw) {
  const last = Number(slider.max);
  let timer = null;
  const moveTo = (place) => {
    slider.value = place;
    draw();
  };
  const stop = () => {
    clearInterval(timer);
    timer = null;
    button.textContent = "Play";
  };
  const advance = () => {
    moveTo(slider.valueAsNumber + 1);
    if (slider.valueAsNumber === last) stop();
  };
  slider.addEventListener("input", stop);
  button.addEventListener("click", () => {
    if (timer !== null) return stop();
    if (slider.valueAsNumber === last) moveTo(0);
    timer = setInterval(advance, Math.min(600, (1000 * SECONDS_TO_PLAY) / last));
    button.textContent = "Pause";
  });
}

function startExplorer(root) {
  const find = (selector) => root.querySelector(selector);
  const data = JSON.parse(find("script").textContent);
  const [slider, choice] = [find("input"), find("select")];
  const draw = () => {
    const [place, column] = [slider.valueAsNumber, choice.selectedIndex];
    const frame = data.frames[place];
    find("output").textContent = `Step ${frame.step}`;
    slider.setAttribute("aria-valuetext", `Step ${frame.step}`);
    drawPlane(find(".plane"), data, place, column);
    drawClusters(find(".clusters"), data.layers[column], frame.layers[column], data);
    drawDistances(find(".distances"), frame.layers[column], data.layers[column].farthest);
    fillTable(find("table"), frame);
  };
  slider.addEventListener("input", draw);
  choice.addEventListener("change", draw);
  connectPlayButton(find("button"), slider, draw);
  addEventListener("resize", draw);
  matchMedia("print").addEventListener("change", draw);
  find(".live").hidden = false;
  draw();
}

document.querySelectorAll(".explorer").forEach(startExplorer);
