// Appended to a copy of a report: works its controls, and prints what a reader would then see.
function look(root) {
  const all = (selector) => [...root.querySelectorAll(selector)];
  const centres = (panel) => all(`${panel} circle`).map((it) => [+it.getAttribute("cx"), +it.getAttribute("cy")]);
  return {
    step: root.querySelector("output").textContent,
    plane: centres(".plane"),
    clusters: centres(".clusters"),
    distances: all(".distances path[opacity]").map((it) => it.getAttribute("d")),
    labels: all(".plane text").map((it) => ({ text: it.textContent, x: +it.getAttribute("x") })),
    legend: all(".plane .legend span").map((it) => it.textContent),
    losses: root.querySelector(".losses").textContent,
    rows: all("tbody tr").map((row) => [...row.cells].map((it) => it.textContent)),
    slides: root.querySelector("input").offsetWidth > 0,
    drawsNaN: all("svg").some((it) => it.innerHTML.includes("NaN")),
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

addEventListener("load", () => {
  const roots = [...document.querySelectorAll(".explorer")];
  const explorers = roots.map(drive);
  const playing = () => ["output", "button"].map((it) => roots[0].querySelector(it).textContent);
  roots[0].querySelector("button").click();
  const started = playing();
  setTimeout(() => {
    const seen = {
      explorers,
      problems,
      played: [started, playing()],
      title: document.title,
      sections: [...document.querySelectorAll("section")].map((it) => it.innerText),
      images: [...document.images].map((it) => it.naturalWidth),
      scripts: document.scripts.length,
    };
    document.body.textContent = `SEEN:${encodeURIComponent(JSON.stringify(seen))}`;
  }, 3000);
});
