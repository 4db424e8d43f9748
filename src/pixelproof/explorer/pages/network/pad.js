// A square to draw on. It shows its own ink at once, and reports every stroke so far.
const SIDE = 420;
const LEAST_MOVE = 0.008; // of the side; closer points add nothing but traffic
const KEY_STEP = 0.06;

export default {
  template: `<canvas class="pad" width="${SIDE}" height="${SIDE}" role="img" aria-label="Drawing pad"
    tabindex="0" aria-description="Arrow keys move the pen, and draw while Shift is held"
    @pointerdown="press" @pointermove="move" @keydown="key" @blur="paint(shown)" />`,
  props: { example: Array, kept: Array, pen: Number },
  watch: { kept: "restore" },
  emits: ["ink"],
  mounted() {
    this.strokes = [];
    this.nib = [0.5, 0.2]; // where the keyboard's pen is
    this.paint(this.example); // the first stroke replaces it
    if (this.kept) this.restore();
  },
  methods: {
    restore() {
      this.strokes = this.kept.map((stroke) => [...stroke]);
      this.paint(this.strokes);
    },
    press(event) {
      this.$el.setPointerCapture(event.pointerId);
      this.strokes.push([this.under(event)]);
      this.report();
    },
    move(event) {
      const stroke = this.strokes.at(-1);
      if (!stroke || !this.$el.hasPointerCapture(event.pointerId)) return;
      const [[x, y], [lastX, lastY]] = [this.under(event), stroke.at(-1)];
      if (Math.hypot(x - lastX, y - lastY) < LEAST_MOVE) return;
      stroke.push([x, y]);
      this.report();
    },
    key(event) {
      stepByKey(event, (down, right) => {
        const from = this.nib;
        const moved = (at, step) => Number(Math.max(0.02, Math.min(0.98, at + KEY_STEP * Math.sign(step))).toFixed(3));
        this.nib = [moved(from[0], right), moved(from[1], down)];
        if (event.shiftKey) {
          if (this.strokes.at(-1)?.at(-1) !== from) this.strokes.push([from]);
          this.strokes.at(-1).push(this.nib);
          this.report();
        } else this.paint(this.shown);
        const pen = Object.assign(this.$el.getContext("2d"), { strokeStyle: "#e69f00", lineWidth: 5 });
        pen.beginPath();
        pen.arc(this.nib[0] * SIDE, this.nib[1] * SIDE, (this.pen * SIDE) / 2, 0, 2 * Math.PI);
        pen.stroke();
      });
    },
    under({ offsetX, offsetY }) {
      const inside = (offset) => Number(Math.max(0, Math.min(1, offset / this.$el.clientWidth)).toFixed(3));
      return [inside(offsetX), inside(offsetY)];
    },
    report() {
      this.paint(this.strokes);
      this.$emit("ink", { strokes: this.strokes });
    },
    clear() {
      this.strokes = [];
      this.report();
    },
    paint(strokes) {
      this.shown = strokes;
      const pen = this.$el.getContext("2d", { alpha: false });
      pen.fillRect(0, 0, SIDE, SIDE);
      Object.assign(pen, { strokeStyle: "white", lineWidth: this.pen * SIDE, lineCap: "round", lineJoin: "round" });
      for (const stroke of strokes) {
        pen.beginPath();
        pen.moveTo(stroke[0][0] * SIDE + 0.1, stroke[0][1] * SIDE); // so that a lone point shows
        for (const [x, y] of stroke) pen.lineTo(x * SIDE, y * SIDE);
        pen.stroke();
      }
    },
  },
};
