// Sorts and filters a table of links. Without a script the table is whole, strongest first.
function browseLinks(root) {
  const PAGE = 200;
  const [SOURCE, TARGET, VALUE] = [0, 1, 2];
  const field = (name) => root.querySelector(`[name=${name}]`);
  const body = root.querySelector("tbody");
  const headings = [...root.querySelectorAll("th")];
  const links = [...body.rows].map((row) => ({ row, cells: [...row.cells].map((cell) => cell.textContent) }));
  const byName = new Intl.Collator(undefined, { numeric: true }).compare;
  const number = (text) => Number(text.replace("< ", "").replace("inf", "Infinity"));
  let limit = PAGE;

  function show(most = limit) {
    const least = field("least").valueAsNumber;
    const matching = links.filter(({ cells }) =>
      (!field("source").selectedIndex || cells[SOURCE] === field("source").value) &&
      (!field("target").selectedIndex || cells[TARGET] === field("target").value) &&
      !(number(cells[VALUE]) < least) &&
      (!field("significant").checked || cells.at(-1) === "yes"));
    body.replaceChildren(...matching.slice(0, most).map(({ row }) => row));
    const first = matching.length > most ? `The first ${most} of ` : "";
    root.querySelector("output").textContent = `${first}${matching.length} link${matching.length === 1 ? "" : "s"}`;
    field("all").hidden = !first;
  }

  function sortBy(column) {
    const was = headings[column].getAttribute("aria-sort");
    const isFalling = was ? was === "ascending" : column === VALUE;
    headings.forEach((heading) => heading.removeAttribute("aria-sort"));
    headings[column].setAttribute("aria-sort", isFalling ? "descending" : "ascending");
    const isText = column <= TARGET || column === headings.length - 1;
    links.sort((first, second) => {
      const [a, b] = [first, second].map(({ cells }) => (isText ? cells[column] : number(cells[column])));
      const order = isText ? byName(a, b) : (a > b) - (a < b);
      return Number.isNaN(a) - Number.isNaN(b) || (isFalling ? -order : order);
    });
    show();
  }

  headings.forEach((heading, column) => {
    // The words stay outside the button: Chromium repeats a heading on later pages without its text.
    const button = heading.appendChild(document.createElement("button"));
    button.setAttribute("aria-label", `Sort by ${heading.textContent}`);
    heading.addEventListener("click", () => sortBy(column));
  });
  root.addEventListener("input", () => { limit = PAGE; show(); });
  field("all").addEventListener("click", () => { limit = Infinity; show(); });
  // After Back, the browser puts the fields back as they were, and sends no input event.
  addEventListener("pageshow", () => show());
  addEventListener("beforeprint", () => show(Infinity));
  addEventListener("afterprint", () => show());
  field("significant").checked = links.some(({ cells }) => cells.at(-1) === "yes");
  root.querySelector(".filters").hidden = false;
  show();
}

document.querySelectorAll(".links").forEach(browseLinks);
