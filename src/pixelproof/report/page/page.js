// Names reach the page only through textContent, so none can become markup.
const data = JSON.parse(document.getElementById("data").textContent);
const all = (selector, within = document) => [...within.querySelectorAll(selector)];

function save(name, type, content) {
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob([content], { type }));
  link.download = name;
  link.click();
}

function setUpMatrix(matrix) {
  const panel = document.getElementById("cell");
  const names = all("tbody th", matrix).map((header) => header.textContent);
  const buttons = new Map(all("button", matrix).map((button) => [button.dataset.cell, button]));
  const place = (key) => key.split(" ").map(Number);
  let open;

  function show(key) {
    const [row, column] = place(key);
    const images = data.cells[key] ?? [];
    open?.removeAttribute("aria-current");
    open?.setAttribute("tabindex", -1);
    open = buttons.get(key);
    open.setAttribute("aria-current", true);
    open.tabIndex = 0;
    const verdict = row === column ? "named correctly" : `taken for ${names[column]}`;
    panel.querySelector("h4").textContent = `${names[row]} ${verdict}`;
    panel.querySelector(".note").textContent = countNote(images, open.textContent, row === column);
    panel.querySelector(".shots").replaceChildren(...images.map(figure));
    panel.hidden = false;
  }

  // The matrix is one stop for Tab; arrows go to the next filled cell.
  function step(event) {
    const moves = { ArrowLeft: [0, -1], ArrowRight: [0, 1], ArrowUp: [-1, 0], ArrowDown: [1, 0] };
    if (!(event.key in moves) || !event.target.dataset.cell) return;
    event.preventDefault();
    const [down, across] = moves[event.key];
    const [row, column] = place(event.target.dataset.cell);
    const cost = (key) => {
      const [rows, columns] = [place(key)[0] - row, place(key)[1] - column];
      const ahead = rows * down + columns * across;
      return ahead > 0 ? ahead + names.length * Math.abs(down ? columns : rows) : Infinity;
    };
    const next = [...buttons.keys()].reduce((best, key) => (cost(key) < cost(best) ? key : best));
    if (cost(next) === Infinity) return;
    show(next);
    open.focus();
  }

  for (const button of buttons.values()) button.tabIndex = -1;
  matrix.addEventListener("keydown", step);
  document.addEventListener("click", (event) => {
    const key = event.target.closest("[data-cell]")?.dataset.cell;
    if (!key) return;
    show(key);
    panel.scrollIntoView({ block: "nearest" });
  });
  show(matrix.dataset.first);
}

function countNote(images, count, right) {
  const order = right ? "least confident" : "most confident";
  const whole = images.length === Number(count.replaceAll(",", ""));
  const noun = count === "1" ? "image" : "images";
  const listed = whole ? `${count} ${noun}.` : `The ${order} ${images.length} of ${count} ${noun}.`;
  const trimmed = !images.length || images.some((image) => !image.picture);
  const hasPictures = document.querySelector(".album symbol");
  return trimmed && hasPictures ? `${listed} Some are left out to keep this file small.` : listed;
}

function figure({ path, caption, picture }) {
  const made = document.getElementById("cell-image").content.cloneNode(true);
  made.querySelector("title").textContent = path;
  made.querySelector("span").textContent = caption;
  made.querySelector(".path").textContent = picture ? path.split("/").at(-1) : path;
  if (picture) made.querySelector("use").setAttribute("href", `#${picture}`);
  else made.querySelector("svg").remove();
  return made;
}

function setUpCorrections(download) {
  const { earlier, paths, classes } = data.corrections;
  const cards = all(".decide");
  const decisions = new Map(); // by the path's CSV cell: one image may have two cards
  // The cells of classes come ready written. A typed label must not become a formula.
  const asCell = (text) =>
    classes.length || !text ? text : `"${text.replace(/^\s*(?=[=@]|[-+](?![\d.,]+$))/, "'").replaceAll('"', '""')}"`;
  let unsaved = false;

  function decide(path, decision) {
    if (decision) decisions.set(path, decision);
    else decisions.delete(path);
    cards.filter((_, number) => paths[number] === path).forEach((card) => mark(card, decision));
    unsaved = decisions.size > 0;
    download.disabled = !unsaved;
    download.parentElement.classList.toggle("started", unsaved);
    document.getElementById("decided").textContent =
      `${decisions.size} ${decisions.size === 1 ? "decision" : "decisions"}.`;
  }

  function mark(card, decision) {
    for (const button of all("button", card)) {
      button.setAttribute("aria-pressed", button.value === decision?.action);
    }
    const field = card.querySelector("select, input");
    field.hidden = decision?.action !== "relabel";
    if (field.hidden) return;
    if (field.length === 0) field.append(...classes.map(([name, cell]) => new Option(name, cell)));
    field.value = decision.label;
  }

  cards.forEach((card, number) => {
    const path = paths[number];
    const [, suggested] = classes.find(([name]) => name === card.dataset.suggested) ?? classes[0] ?? ["", card.dataset.suggested];
    for (const button of all("button", card)) {
      const decision = { action: button.value, label: button.value === "relabel" ? suggested : "" };
      const undone = () => decisions.get(path)?.action === button.value;
      button.addEventListener("click", () => decide(path, undone() ? null : decision));
    }
    card.querySelector("select, input").addEventListener("change", (event) => {
      decide(path, { action: "relabel", label: event.target.value || suggested });
    });
  });

  download.addEventListener("click", () => {
    const rows = [...decisions].map(([path, { action, label }]) => `${path},${action},${asCell(label)}\n`);
    unsaved = false;
    save("corrections.csv", "text/csv", [earlier, ...rows].join(""));
  });
  addEventListener("beforeunload", (event) => unsaved && event.preventDefault());
}

function setUpCopying(box) {
  const button = box.querySelector("button");
  button.addEventListener("click", () => {
    getSelection().selectAllChildren(box.firstElementChild);
    // Where the browser keeps its clipboard closed, the text is at least selected.
    const copying = navigator.clipboard?.writeText(box.firstElementChild.textContent);
    copying?.then(() => (button.textContent = "Copied"), () => (button.textContent = "Selected"));
  });
}

// The nearest heading above an element.
function titleOf(element) {
  const headings = all("h2, h3", element.closest("section"));
  const above = headings.filter((h) => h.compareDocumentPosition(element) & Node.DOCUMENT_POSITION_FOLLOWING);
  return element.dataset.title ?? above.at(-1)?.textContent ?? "table";
}

function addSaveButton(after, element, extension, type, write) {
  const button = document.createElement("button");
  button.className = "save on-screen";
  button.textContent = `Save as ${extension.toUpperCase()}`;
  button.setAttribute("aria-label", `${button.textContent}: ${titleOf(element)}`);
  const name = titleOf(element).toLowerCase().match(/[\p{L}\p{N}]+/gu).join("-");
  button.addEventListener("click", () => save(`${name}.${extension}`, type, write(element)));
  after.after(button);
}

function headersOf(table) {
  return all("thead tr > *", table).map((cell) => cell.firstChild?.textContent.trim() ?? "");
}

// A figure and the small print under it become two columns. No cell can run as a formula.
function tableAsCsv(table) {
  const rows = all("tbody tr", table).map((row) => [...row.cells]);
  const main = (cell) => [...cell.childNodes].filter((node) => node.nodeName !== "SMALL").map((node) => node.textContent).join("");
  const small = (cell) => cell.querySelector("small")?.textContent ?? "";
  const columns = headersOf(table).flatMap((header, at) => {
    const cells = rows.map((row) => row[at]);
    if (cells[0]?.classList.contains("bar")) return [];
    const notes = cells.map(small);
    const kind = notes.some((note) => / to /.test(note)) && at ? "95% interval" : at ? "count" : "description";
    const name = table.classList.contains("matrix") && !at ? "Label (rows) by answer (columns)" : header;
    return [[name, ...cells.map(main)], ...(notes.some(Boolean) ? [[`${header}: ${kind}`, ...notes]] : [])];
  });
  const quoted = (text) => `"${text.trim().replace(/^(?!-?[\d.]+$)[=+\-@＝＋－＠]/, "'$&").replaceAll('"', '""')}"`;
  const lines = columns[0].map((_, row) => columns.map((column) => quoted(column[row])).join(","));
  return `\ufeff${lines.join("\r\n")}\r\n`;
}

// On white, with its title, and with each style written into its element.
function chartAsSvg(chart) {
  const copy = chart.cloneNode(true);
  const originals = all("*", chart);
  const onWhite = { grid: "#dde2e7", ideal: "#58636f" };
  all("*", copy).forEach((element, at) => {
    const style = getComputedStyle(originals[at]);
    for (const name of ["fill", "stroke", "stroke-width", "stroke-dasharray", "opacity"]) {
      element.setAttribute(name, style.getPropertyValue(name));
    }
    if (element.nodeName === "text") element.setAttribute("fill", "#1b232b");
    if (element.classList[0] in onWhite) element.setAttribute("stroke", onWhite[element.classList[0]]);
  });
  const { width, height } = chart.viewBox.baseVal;
  const add = (tag, attributes) => {
    const element = document.createElementNS(chart.namespaceURI, tag);
    for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
    copy.prepend(element);
    return element;
  };
  add("text", { x: width / 2, y: -8, "text-anchor": "middle", "font-size": 14, "font-weight": 600 }).textContent = titleOf(chart);
  add("rect", { x: -4, y: -26, width: width + 12, height: height + 30, fill: "#fff" });
  const frame = { viewBox: `-4 -26 ${width + 12} ${height + 30}`, width: "90mm", "font-family": "sans-serif", "font-size": 12 };
  for (const [name, value] of Object.entries(frame)) copy.setAttribute(name, value);
  return new XMLSerializer().serializeToString(copy);
}

for (const table of all("table")) {
  addSaveButton(table.closest(".explore") ?? table.parentElement, table, "csv", "text/csv", tableAsCsv);
  if (table.classList.contains("matrix")) continue;
  const headers = headersOf(table);
  for (const cell of all("td:not(:first-child)", table)) cell.dataset.label = headers[cell.cellIndex];
}
for (const chart of all(".chart")) {
  addSaveButton(chart.parentElement.lastElementChild, chart, "svg", "image/svg+xml", chartAsSvg);
}
all(".matrix").forEach(setUpMatrix);
all("#download").forEach(setUpCorrections);
all(".copyable").forEach(setUpCopying);
