// A square to draw on. It shows its own ink at once, and reports every stroke so far.
const SIDE = 420;
const LEAST_MOVE = 0.008; // of the side; closer points add nothing but traffic

export default {
  template: `<canvas class="pad" width="${SIDE}" height="${SIDE}" role="img" aria-label="Drawing pad"
    @pointerdown="press" @pointermove="move" />`,
  props: { example: Array, pen: Number },
  emits: ["ink"],
  mounted() {
    this.strokes = [];
    this.paint(this.example); // the first stroke replaces it
  },
  methods: {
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
    under({ offsetX, offsetY }) {
      const inside = (offset) => Number(Math.max(0, Math.min(1, offset / this.$el.clientWidth)).toFixed(3));
      return [inside(offsetX), inside(offsetY)];
    },
    report() {
      this.paint(this.strokes);
      this.$emit("ink", { strokes: this.strokes });
    },
    wipe() {
      this.strokes = [];
      this.paint([]);
    },
    clear() {
      this.wipe();
      this.report();
    },
    paint(strokes) {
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
