// Run in a report: works its controls, and returns what a reader would then see.
function look(root) {
  const all = (selector) => [...root.querySelectorAll(selector)];
  const centres = (panel) => all(`${panel} circle`).map((dot) => [+dot.getAttribute("cx"), +dot.getAttribute("cy")]);
  return {
    step: root.querySelector("output").textContent,
    plane: centres(".plane"),
    clusters: centres(".clusters"),
    distances: all(".distances path[opacity]").map((path) => path.getAttribute("d")),
    labels: all(".plane text").map((text) => ({ text: text.textContent, x: +text.getAttribute("x") })),
    legend: all(".plane .legend span").map((entry) => entry.textContent),
    losses: root.querySelector(".losses").textContent,
    rows: all("tbody tr").map((row) => [...row.cells].map((cell) => cell.textContent)),
    slides: root.querySelector("input").offsetWidth > 0,
    drawsNaN: all("svg").some((svg) => svg.innerHTML.includes("NaN")),
  };
}

function drive(root) {
  const [slider, choice] = [root.querySelector("input"), root.querySelector("select")];
  const opening = look(root);
  const steps = Array.from({ length: +slider.max + 1 }, (_, place) => {
    slider.value = place;
    slider.dispatchEvent(new Event("input"));
    return look(root);
  });
  choice.selectedIndex = 0;
  choice.dispatchEvent(new Event("change"));
  return { opening, steps, firstLayer: look(root) };
}

(async () => {
  const roots = [...document.querySelectorAll(".explorer")];
  const explorers = roots.map(drive);
  const playing = () => ["output", "button"].map((tag) => roots[0].querySelector(tag).textContent);
  roots[0].querySelector("button").click();
  const started = playing();
  while (playing()[1] === "Pause") await new Promise((done) => setTimeout(done, 100));
  return {
    explorers,
    problems,
    played: [started, playing()],
    title: document.title,
    sections: [...document.querySelectorAll("section")].map((section) => section.innerText),
    images: [...document.images].map((image) => image.naturalWidth),
    scripts: document.scripts.length,
  };
})();
