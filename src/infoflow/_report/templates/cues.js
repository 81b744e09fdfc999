// Phones hide scroll bars, so a box that holds more than it shows says so under itself.
function addCue(box) {
  const cue = Object.assign(document.createElement("p"), { className: "cue" });
  const frame = Object.assign(document.createElement("div"), { className: box.matches(".wide") ? "wide" : "" });
  box.replaceWith(frame);
  frame.append(box, cue);
  const update = () => {
    const ways = [];
    if (box.scrollWidth > box.clientWidth + 1) ways.push("sideways →");
    if (box.scrollHeight > box.clientHeight + 1) ways.push("down ↓");
    cue.textContent = `Scroll ${ways.join(" and ")} for more`;
    cue.hidden = !ways.length;
  };
  const observer = new ResizeObserver(update);
  for (const part of [box, box.firstElementChild]) observer.observe(part);
  addEventListener("load", update);
}

// On a phone, each row of a wide table is a card, in which a figure stands under its own heading.
function labelCells(table) {
  const headings = [...table.tHead.rows[0].cells].map((heading) => heading.textContent);
  if (headings.length <= 3) return;
  table.classList.add("cards");
  for (const row of table.tBodies[0].rows) {
    for (const cell of row.cells) cell.dataset.heading = headings[cell.cellIndex];
  }
}

document.querySelectorAll("table").forEach(labelCells);
document.querySelectorAll(".table, .warnings").forEach(addCue);
