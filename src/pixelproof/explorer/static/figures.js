// What every figure can do in the browser alone.

function saveFigure(figure) {
  const source = figure.querySelector("canvas");
  const sheet = Object.assign(document.createElement("canvas"), { width: source.width, height: source.height });
  const pen = sheet.getContext("2d");
  pen.fillStyle = "white"; // charts are transparent
  pen.fillRect(0, 0, sheet.width, sheet.height);
  for (const layer of figure.querySelectorAll("canvas")) pen.drawImage(layer, 0, 0, sheet.width, sheet.height);
  const name = figure.dataset.name.toLowerCase().replace(/[^\p{L}\p{N}]+/gu, "-");
  Object.assign(document.createElement("a"), { href: sheet.toDataURL("image/png"), download: `${name}.png` }).click();
}

function dragOnChart(event, id, emit) {
  const chart = getElement(id).chart;
  if (!event.buttons || !chart) return;
  const place = [event.offsetX, event.offsetY];
  if (event.type === "pointerdown" && !chart.containPixel("grid", place)) return;
  event.target.setPointerCapture(event.pointerId);
  emit(...chart.convertFromPixel("grid", place));
}
