// Finds text that cannot be read, in the page and on its canvases. It runs before the page's scripts.
(() => {
  const LEAST_SIZE = 11;
  const drawn = new WeakMap(); // a canvas, to the text on it
  const pen = CanvasRenderingContext2D.prototype;
  const after = (name, then) => {
    const original = pen[name];
    pen[name] = function (...args) {
      original.apply(this, args);
      then(this, ...args);
    };
  };
  const wipe = ({ canvas }, x, y, width, height) => width >= canvas.width - 1 && height >= canvas.height - 1 && drawn.delete(canvas);
  after("clearRect", wipe);
  after("fillRect", wipe);
  after("drawImage", (context, image, ...box) => wipe(context, ...box));
  after("fillText", (context, text, x, y) => {
    const ink = context.measureText(text);
    const transform = context.getTransform();
    const corners = [
      [x - ink.actualBoundingBoxLeft, y - ink.actualBoundingBoxAscent],
      [x + ink.actualBoundingBoxRight, y + ink.actualBoundingBoxDescent],
    ].map(([x, y]) => transform.transformPoint({ x, y }));
    const size = parseFloat(context.font.match(/([\d.]+)px/)[1]) * Math.hypot(transform.a, transform.b);
    if (!drawn.has(context.canvas)) drawn.set(context.canvas, []);
    drawn.get(context.canvas).push({ text: String(text), corners, size });
  });

  const isShown = (element) => element.checkVisibility({ opacityProperty: true, visibilityProperty: true });

  function* canvasTexts() {
    for (const canvas of [...document.querySelectorAll("canvas")].filter(isShown)) {
      const frame = canvas.getBoundingClientRect();
      const scale = frame.width / canvas.width;
      for (const { text, corners, size } of drawn.get(canvas) ?? []) {
        const [left, right] = corners.map(({ x }) => frame.left + x * scale).sort((a, b) => a - b);
        const [top, bottom] = corners.map(({ y }) => frame.top + y * scale).sort((a, b) => a - b);
        yield { text, size: size * scale, box: { left, right, top, bottom }, element: canvas };
      }
    }
  }

  function* pageTexts() {
    const walker = document.createTreeWalker(document.querySelector(".nicegui-content"), NodeFilter.SHOW_TEXT);
    while (walker.nextNode()) {
      const [node, element] = [walker.currentNode, walker.currentNode.parentElement];
      if (!node.data.trim() || !isShown(element) || element.closest(".q-icon, textarea")) continue;
      const scale = element.offsetHeight ? element.getBoundingClientRect().height / element.offsetHeight : 1;
      const size = parseFloat(getComputedStyle(element).fontSize) * (scale < 0.95 ? scale : 1);
      const range = document.createRange();
      range.selectNode(node);
      for (const { left, right, top, bottom } of range.getClientRects()) {
        const leading = (bottom - top) / 5;
        yield { text: node.data, size, box: { left, right, top: top + leading, bottom: bottom - leading }, element };
      }
    }
  }

  function isClipped({ box, element, text }) {
    if (element.matches("canvas") && /(\.\.\.|…)$/.test(text)) return true;
    for (let parent = element; parent !== document.body; parent = parent.parentElement) {
      if (!parent.matches("canvas, .card, .page") && getComputedStyle(parent).overflowX === "visible") continue;
      const { left, right, top, bottom } = parent.getBoundingClientRect();
      if (Math.max(left - box.left, box.right - right, top - box.top, box.bottom - bottom) > 1.5) return true;
    }
    return false;
  }

  const overlap = (a, b) => Math.min(a.right - b.left, b.right - a.left, a.bottom - b.top, b.bottom - a.top) > 1;
  const covers = ({ box, element }, canvas) => !element.matches("canvas") && overlap(box, canvas.getBoundingClientRect());

  window.textsOnCanvases = () => [...canvasTexts()].map(({ text, size }) => [text, size]);
  window.unreadableText = () => {
    const texts = [...pageTexts(), ...canvasTexts()].filter(({ text }) => text.trim());
    const canvases = [...document.querySelectorAll("canvas")].filter(isShown);
    const found = [];
    texts.forEach((one, index) => {
      if (one.size < LEAST_SIZE - 0.01) found.push(`${one.size.toFixed(1)} px: ${one.text}`);
      if (isClipped(one)) found.push(`clipped: ${one.text}`);
      if (canvases.some((canvas) => covers(one, canvas))) found.push(`over a figure: ${one.text}`);
      for (const other of texts.slice(index + 1)) {
        if (overlap(one.box, other.box)) found.push(`overlap: ${one.text} and ${other.text}`);
      }
    });
    return found;
  };

  // A control is what has a control's tag or role, or what the pointer says can be worked.
  const CONTROLS = "a[href], button, input, textarea, [role=slider], [role=switch], [role=checkbox], [role=tablist]";
  const pointerOf = (element) => getComputedStyle(element).cursor;
  const focused = new Set();
  addEventListener("focusin", ({ target }) => focused.add(target));
  window.forgetFocus = () => focused.clear();
  window.controlsNotFocused = () =>
    [...document.querySelectorAll(".nicegui-content *")]
      .filter((each) => each.matches(CONTROLS) || (/pointer|crosshair|grab/.test(pointerOf(each)) && pointerOf(each) !== pointerOf(each.parentElement)))
      .filter((each) => each.checkVisibility() && !each.closest("[disabled], [aria-disabled=true]"))
      .map((each) => each.closest("[role=tablist], .q-select") ?? each) // arrow keys move within these
      .filter((each) => ![...focused].some((target) => each.contains(target) || target.contains(each)))
      .map((each) => `Tab misses ${each.outerHTML.slice(0, 120)}`);
})();
