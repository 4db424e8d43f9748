// The webcam. While `sending`, it reports a JPEG frame several times a second.
const LONGEST_SIDE = 448;
const MILLISECONDS_A_FRAME = 200;
// A camera starts dark, and needs a moment to set its exposure. A scene that stays dark is real.
const SETTLING_MILLISECONDS = 600;
const LONGEST_WAIT_MILLISECONDS = 3000;
const DARKEST_LEVEL = 12;

export default {
  template: `<video class="camera" autoplay muted playsinline aria-label="Webcam" />`,
  props: { running: Boolean, sending: Boolean },
  emits: ["frame", "off"],
  watch: { running: "follow" },
  mounted() {
    this.timer = setInterval(this.tick, MILLISECONDS_A_FRAME);
    this.follow();
  },
  unmounted() {
    clearInterval(this.timer);
    this.release();
  },
  methods: {
    async follow() {
      this.release();
      if (!this.running) return;
      try {
        const stream = await navigator.mediaDevices.getUserMedia({ video: true });
        this.release();
        this.$el.srcObject = stream;
        this.started = this.settled = null;
        stream.getVideoTracks()[0].onended = () => this.$emit("off", "it was disconnected");
        if (!this.running) this.release(); // switched off while the browser was asking
      } catch (error) {
        this.$emit("off", error.message || error.name);
      }
    },
    release() {
      for (const track of this.$el.srcObject?.getTracks() ?? []) track.stop();
      this.$el.srcObject = null;
    },
    tick() {
      const video = this.$el;
      if (!video.srcObject) return;
      if (!video.offsetParent) {
        this.release(); // another topic is open, and a camera must never run unseen
        this.$emit("off", "");
      } else if (video.readyState >= video.HAVE_CURRENT_DATA && !document.hidden) {
        const waited = performance.now() - (this.started ??= performance.now());
        this.settled ||= waited > (isDark(video) ? LONGEST_WAIT_MILLISECONDS : SETTLING_MILLISECONDS);
        if (this.sending && this.settled) this.$emit("frame", snapshot(video));
      }
    },
  },
};

function isDark(video) {
  const context = new OffscreenCanvas(8, 8).getContext("2d");
  context.drawImage(video, 0, 0, 8, 8);
  return context.getImageData(0, 0, 8, 8).data.every((level, at) => at % 4 === 3 || level < DARKEST_LEVEL);
}

function snapshot(video) {
  const shrink = Math.min(1, LONGEST_SIDE / Math.max(video.videoWidth, video.videoHeight));
  const [width, height] = [video.videoWidth, video.videoHeight].map((side) => Math.round(side * shrink));
  const canvas = Object.assign(document.createElement("canvas"), { width, height });
  canvas.getContext("2d").drawImage(video, 0, 0, width, height);
  return canvas.toDataURL("image/jpeg", 0.92).split(",")[1];
}
