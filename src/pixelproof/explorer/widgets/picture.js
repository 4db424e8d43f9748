// Paints the hidden image in its slot, then the marks, and reports the pixel pointed at.
const LEAST_TEXT = 11.2; // CSS pixels
const clamp = (value, size) => Math.max(0, Math.min(size - 1, Math.floor(value)));
const waiting = new Set();

function paintWaiting() {
  for (const picture of waiting) picture.paint();
  waiting.clear();
}

export default {
  template: `
    <div class="canvas-holder" @load.capture="loaded">
      <canvas ref="canvas" role="img" :aria-label="name" :data-pointing="pointing"
        :tabindex="steps ? 0 : null" @pointerdown="press" @pointermove="move" @keydown="key" />
      <slot />
    </div>`,
  props: { name: String, smooth: Boolean, marks: String, pointing: String, steps: Boolean },
  emits: ["point", "press", "step", "escape"],
  mounted() {
    this.observer = new ResizeObserver(() => requestAnimationFrame(this.paint));
    this.observer.observe(this.$el);
  },
  unmounted() {
    this.observer.disconnect();
  },
  watch: {
    // After the slot has its new image too, so that one change is painted once.
    marks() {
      this.$nextTick(this.paint);
    },
  },
  methods: {
    // Pictures that arrive together are painted together, in one frame instead of one each.
    loaded({ target }) {
      this.source = target.src;
      if (!waiting.size) setTimeout(paintWaiting);
      waiting.add(this);
    },
    paint() {
      const image = this.$el.querySelector("img");
      if (!image?.naturalWidth || image.src !== this.source) return; // its load will paint it
      const canvas = this.$refs.canvas;
      if (!canvas) return;
      const [rows, columns] = (this.shape = [image.naturalHeight, image.naturalWidth]);
      canvas.style.setProperty("--aspect", columns / rows);
      const marks = JSON.parse(this.marks);
      const smallestText = fitWords(canvas.getContext("2d"), marks);
      canvas.style.minWidth = `${Math.ceil((columns * LEAST_TEXT) / smallestText)}px`;
      const scrolls = canvas.clientWidth > this.$el.clientWidth + 1;
      this.$el.classList.toggle("scrolls", scrolls);
      if (scrolls) this.$el.tabIndex = 0;
      else this.$el.removeAttribute("tabindex");
      // Only marks need more pixels than the picture has; otherwise the browser enlarges it.
      const onScreen = (canvas.clientWidth * devicePixelRatio) / columns;
      const zoom = marks.length ? Math.max(1, Math.ceil(onScreen - 0.25)) : 1;
      canvas.width = columns * zoom;
      canvas.height = rows * zoom;
      canvas.classList.toggle("blocky", !this.smooth && onScreen / zoom >= 2);
      const pen = canvas.getContext("2d");
      pen.imageSmoothingEnabled = this.smooth;
      pen.drawImage(image, 0, 0, canvas.width, canvas.height);
      const unit = (canvas.width / (canvas.clientWidth || canvas.width)) * rem(1 / 14);
      for (const mark of marks) drawMark(pen, mark, zoom, unit);
      canvas.dataset.shape = `${rows}x${columns}`;
    },
    press(event) {
      if (!this.pointing) return;
      event.target.setPointerCapture(event.pointerId);
      this.report(...this.under(event));
      if (this.place) this.$emit("press", ...this.place);
    },
    move(event) {
      if (this.pointing === "hover" || (this.pointing === "drag" && event.buttons)) {
        const place = this.under(event);
        if (String(place) !== String(this.place)) this.report(...place);
      }
    },
    key(event) {
      if (event.key === "Escape") this.$emit("escape");
      stepByKey(event, (...step) => this.$emit("step", ...step));
    },
    under({ offsetX, offsetY, target }) {
      const [rows, columns] = this.shape ?? [1, 1];
      return [(offsetY / target.clientHeight) * rows, (offsetX / target.clientWidth) * columns].map(Math.floor);
    },
    report(row, column) {
      if (!this.shape) return;
      this.place = [clamp(row, this.shape[0]), clamp(column, this.shape[1])];
      this.$emit("point", ...this.place);
    },
  },
};

// Shrinks the words that have a `room` to one size at which all fit. Gives the smallest size of any.
function fitWords(pen, marks) {
  const words = marks.filter(({ kind }) => kind === "words");
  const confined = words.filter(({ room }) => room);
  pen.font = "500 100px Roboto, sans-serif";
  const fitting = Math.min(...confined.map(({ label, room }) => (100 * room) / pen.measureText(label).width));
  for (const mark of confined) mark.size = Math.min(mark.size, fitting);
  return Math.min(...words.map(({ size }) => size));
}

// `zoom` is canvas pixels to one of the picture's; `unit` is canvas pixels to one on a laptop's screen.
function drawMark(pen, { kind, label, colour, size, ...place }, zoom, unit) {
  const [x, y, w, h] = [place.x, place.y, place.w ?? 0, place.h ?? 0].map((value) => value * zoom);
  Object.assign(pen, { textAlign: "center", textBaseline: "middle", lineJoin: "round", lineCap: "round" });
  pen.fillStyle = colour;
  if (kind === "words") {
    pen.font = `500 ${size * zoom}px Roboto, sans-serif`;
    pen.fillText(label, x, y);
    return;
  }
  const heading = kind === "arrow" ? Math.atan2(h, w) : -Math.PI / 4;
  const beyondTip = (turn, length) => [
    x + w + Math.cos(heading + turn) * length * unit,
    y + h + Math.sin(heading + turn) * length * unit,
  ];
  const path = new Path2D();
  if (kind === "box") path.rect(x, y, w, h);
  if (kind === "dot") path.arc(x, y, 6 * unit, 0, 2 * Math.PI);
  if (kind === "arrow") {
    for (const from of [[x, y], beyondTip(2.7, 11), beyondTip(-2.7, 11)]) {
      path.moveTo(...from);
      path.lineTo(x + w, y + h);
    }
  }
  // A dark edge keeps the mark visible on any picture.
  for (const [style, width] of [["#000a", 4.5], [colour, 2.2]]) {
    Object.assign(pen, { strokeStyle: style, lineWidth: width * unit });
    pen.stroke(path);
  }
  if (label) {
    const inside = (at, size) => Math.max(10 * unit, Math.min(size - 10 * unit, at));
    const [tipX, tipY] = beyondTip(0, kind === "dot" ? 19 : 12);
    const at = [inside(tipX, pen.canvas.width), inside(tipY, pen.canvas.height)];
    Object.assign(pen, { font: `700 ${16 * unit}px Roboto, sans-serif`, strokeStyle: "#000c", lineWidth: 4 * unit });
    pen.strokeText(label, ...at);
    pen.fillText(label, ...at);
  }
}
