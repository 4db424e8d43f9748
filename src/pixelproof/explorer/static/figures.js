// What every page and figure can do in the browser alone.

const rem = (count) => count * parseFloat(getComputedStyle(document.documentElement).fontSize);

// Saving: the title, the figure's canvases, its colour scale and its legend, from top to bottom.
const LEAST_SAVED_SIDE = 560; // a small picture is saved with each pixel as a square
const [TITLE_HEIGHT, SCALE_HEIGHT, LEGEND_LINE] = [40, 48, 26];
const [TITLE_FONT, SAVED_FONT] = ["500 20px Roboto, sans-serif", "17px Roboto, sans-serif"];

function saveFigure(figure) {
  const source = figure.querySelector("canvas");
  const zoom = figure.matches(".picture") ? Math.ceil(LEAST_SAVED_SIDE / Math.max(source.width, source.height)) : 1;
  const [width, height] = [source.width * zoom, source.height * zoom];
  const title = figure.querySelector("figcaption > div").textContent;
  const scale = figure.querySelector(".scale");
  const legend = [...figure.querySelectorAll(".legend > *")];
  const sheet = document.createElement("canvas");
  const pen = sheet.getContext("2d");
  const widthOf = (text, font) => Math.ceil(Object.assign(pen, { font }).measureText(text).width);
  const legendTop = TITLE_HEIGHT + height + (scale ? SCALE_HEIGHT : 0);
  sheet.width = Math.max(width, widthOf(title, TITLE_FONT) + 8, ...legend.map((entry) => widthOf(entry.textContent, SAVED_FONT) + 34));
  sheet.height = legendTop + (legend.length && legend.length * LEGEND_LINE + 8);
  const hasMarks = source.width > figure.querySelector(".canvas-holder img")?.naturalWidth; // so it is enlarged already
  Object.assign(pen, { imageSmoothingEnabled: hasMarks, fillStyle: "white" }); // charts are transparent
  pen.fillRect(0, 0, sheet.width, sheet.height);
  Object.assign(pen, { fillStyle: "black", font: TITLE_FONT }).fillText(title, 4, 27);
  pen.font = SAVED_FONT;
  for (const layer of figure.querySelectorAll("canvas")) pen.drawImage(layer, 0, TITLE_HEIGHT, width, height);
  legend.forEach((entry, line) => drawLegendEntry(pen, entry, legendTop + 8 + line * LEGEND_LINE));
  if (scale) drawScale(pen, scale.children, width, TITLE_HEIGHT + height);
  const name = figure.dataset.name.toLowerCase().replace(/[^\p{L}\p{N}]+/gu, "-");
  Object.assign(document.createElement("a"), { href: sheet.toDataURL("image/png"), download: `${name}.png` }).click();
}

function drawLegendEntry(pen, entry, top) {
  Object.assign(pen, { fillStyle: entry.style.getPropertyValue("--colour") }).fillRect(4, top, 16, 16);
  Object.assign(pen, { fillStyle: "black" }).fillText(entry.textContent, 28, top + 14);
}

function drawScale(pen, [low, colours, high], width, top) {
  pen.drawImage(colours, 0, top + 8, width, 14);
  pen.fillText(low.textContent, 2, top + 42);
  Object.assign(pen, { textAlign: "right" }).fillText(high.textContent, width - 2, top + 42);
}

function dragOnChart(event, id, emit) {
  const chart = getElement(id).chart;
  if (!event.buttons || !chart) return;
  const place = [event.offsetX, event.offsetY];
  if (event.type === "pointerdown" && !chart.containPixel("grid", place)) return;
  event.target.setPointerCapture(event.pointerId);
  emit(...chart.convertFromPixel("grid", place));
}

// A chart's text is sized in rem when its options arrive, so they are asked for again.
let rescaling;
addEventListener("resize", () => {
  clearTimeout(rescaling);
  rescaling = setTimeout(() => {
    for (const chart of document.querySelectorAll(".nicegui-echart")) chart.dispatchEvent(new Event("rescale"));
  }, 100);
});

// The keyboard
const ARROWS = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] };

function stepByKey(event, step) {
  if (!(event.key in ARROWS) || event.altKey || event.metaKey) return; // those are Back and Forward
  event.preventDefault();
  step(...ARROWS[event.key].map((size) => size * (event.shiftKey ? 10 : 1)));
}

function pickRow(row) {
  for (const other of row.parentElement.children) other.classList.toggle("bold", other === row);
  return row.sectionRowIndex;
}

function stepThroughRows(event) {
  stepByKey(event, (down) => event.target.parentElement.children[event.target.sectionRowIndex + Math.sign(down)]?.focus());
}

// The address. Safari allows 100 changes in 30 seconds, and a slider makes more.
let wantedQuery, queryPause;

function replaceQuery(query) {
  wantedQuery = query;
  if (!queryPause) writeQuery();
}

function writeQuery() {
  clearTimeout(queryPause);
  queryPause = undefined;
  if (wantedQuery === undefined) return;
  history.replaceState(history.state, "", `?${wantedQuery}`);
  wantedQuery = undefined;
  queryPause = setTimeout(writeQuery, 350);
}

addEventListener("click", writeQuery, true); // before a link leaves the page
addEventListener("beforeunload", writeQuery);
