// What every figure can do in the browser alone.

const LEAST_SAVED_SIDE = 560; // a small picture is saved with each pixel as a square
const rem = (count) => count * parseFloat(getComputedStyle(document.documentElement).fontSize);

function saveFigure(figure) {
  const source = figure.querySelector("canvas");
  const zoom = figure.matches(".picture") ? Math.ceil(LEAST_SAVED_SIDE / Math.max(source.width, source.height)) : 1;
  const [width, height] = [source.width * zoom, source.height * zoom];
  const scale = figure.querySelector(".scale:not(.hidden)");
  const sheet = Object.assign(document.createElement("canvas"), { width, height: height + (scale ? 48 : 0) });
  const pen = sheet.getContext("2d");
  pen.imageSmoothingEnabled = false;
  pen.fillStyle = "white"; // charts are transparent
  pen.fillRect(0, 0, sheet.width, sheet.height);
  for (const layer of figure.querySelectorAll("canvas")) pen.drawImage(layer, 0, 0, width, height);
  if (scale) drawScale(pen, scale.children, width, height);
  const name = figure.dataset.name.toLowerCase().replace(/[^\p{L}\p{N}]+/gu, "-");
  Object.assign(document.createElement("a"), { href: sheet.toDataURL("image/png"), download: `${name}.png` }).click();
}

function drawScale(pen, [low, colours, high], width, top) {
  pen.drawImage(colours, 0, top + 8, width, 14);
  Object.assign(pen, { fillStyle: "black", font: "18px Roboto, sans-serif" });
  pen.fillText(low.textContent, 2, top + 42);
  pen.textAlign = "right";
  pen.fillText(high.textContent, width - 2, top + 42);
}

function dragOnChart(event, id, emit) {
  const chart = getElement(id).chart;
  if (!event.buttons || !chart) return;
  const place = [event.offsetX, event.offsetY];
  if (event.type === "pointerdown" && !chart.containPixel("grid", place)) return;
  event.target.setPointerCapture(event.pointerId);
  emit(...chart.convertFromPixel("grid", place));
}
