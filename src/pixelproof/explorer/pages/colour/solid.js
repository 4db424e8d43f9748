// Coloured points in the unit ball, painted from back to front.
const SIDE = 480;
const view = Vue.reactive({ yaw: -2.0, pitch: 0.45 }); // shared, so that all solids turn together

// From x, y and z (up) to the canvas, with the distance from the viewer last.
function project([x, y, z], { yaw, pitch }) {
  const across = x * Math.cos(yaw) - y * Math.sin(yaw);
  const away = x * Math.sin(yaw) + y * Math.cos(yaw);
  const up = z * Math.cos(pitch) + away * Math.sin(pitch);
  return [((1 + across) * SIDE) / 2, ((1 - up) * SIDE) / 2, away * Math.cos(pitch) - z * Math.sin(pitch)];
}

export default {
  template: `
    <canvas class="solid" width="${SIDE}" height="${SIDE}" role="img" :aria-label="name" tabindex="0"
      @pointerdown="$el.setPointerCapture($event.pointerId)" @pointermove="drag" @keydown="key" />`,
  props: { name: String, points: Array, colours: Array, lightnesses: Array, axes: Array, cut: Number },
  mounted() {
    this.$watch(() => [view.yaw, view.pitch], this.paint);
    this.cutAt(this.cut);
  },
  methods: {
    cutAt(lightness) {
      this.lightest = lightness;
      this.paint();
    },
    drag(event) {
      if (event.buttons) this.turn(event.movementX, event.movementY);
    },
    key(event) {
      stepByKey(event, (down, right) => this.turn(12 * Math.sign(right), 12 * Math.sign(down)));
    },
    turn(right, down) {
      view.yaw += right / 100;
      view.pitch = Math.max(-1.57, Math.min(1.57, view.pitch + down / 100));
    },
    paint() {
      const pen = this.$el.getContext("2d");
      const angles = { ...view };
      const [points, colours, lightnesses] = [this.points, this.colours, this.lightnesses].map(Vue.toRaw);
      const dots = points.map((point, index) => {
        const radius = lightnesses[index] <= this.lightest ? 8 : 1.5;
        return [...project(point, angles), radius, colours[index]];
      });
      // Axes are rows of small dots, so that the solid hides the parts behind it.
      for (const [, from, to] of this.axes) {
        for (let share = 0; share <= 1; share += 0.005) {
          dots.push([...project(from.map((start, axis) => start + share * (to[axis] - start)), angles), 1, "white"]);
        }
      }
      pen.fillStyle = "#39424e";
      pen.fillRect(0, 0, SIDE, SIDE);
      for (const [x, y, , radius, colour] of dots.sort((one, other) => other[2] - one[2])) {
        pen.fillStyle = colour;
        pen.fillRect(Math.round(x - radius), Math.round(y - radius), 2 * radius, 2 * radius);
      }
      Object.assign(pen, { fillStyle: "white", font: "700 36px Roboto, sans-serif", textAlign: "center" });
      for (const [name, , to] of this.axes) {
        const [x, y] = project(to, angles);
        pen.fillText(name, Math.max(26, Math.min(SIDE - 26, x)), Math.max(38, y - 10));
      }
    },
  },
};
