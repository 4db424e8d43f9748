// A whole HTML page in a sandbox. A run may come from anyone, so its report must not be able to
// read the explorer's address or use its rights. It can only post the messages of `bridge.js`.
export default {
  template: `<iframe class="document" :src="url" :title="title" :style="{ '--length': length + 'px' }"
    sandbox="allow-scripts allow-downloads allow-modals" referrerpolicy="no-referrer" />`,
  props: { html: String, title: String },
  emits: ["cards", "decide"],
  data: ({ html }) => ({ url: URL.createObjectURL(new Blob([html], { type: "text/html;charset=utf-8" })), length: 0 }),
  mounted() {
    addEventListener("message", this.receive);
    addEventListener("keydown", this.key);
  },
  unmounted() {
    removeEventListener("message", this.receive);
    removeEventListener("keydown", this.key);
    URL.revokeObjectURL(this.url);
  },
  methods: {
    receive({ source, data }) {
      if (source !== this.$el.contentWindow) return;
      if (data.kind === "length") this.length = Number(data.length);
      else if (["cards", "decide"].includes(data.kind)) this.$emit(data.kind, data);
    },
    post(message) {
      this.$el.contentWindow.postMessage(message, "*");
    },
    print() {
      this.post({ print: true });
    },
    key(event) {
      if (event.key !== "p" || !(event.ctrlKey || event.metaKey) || !this.$el.offsetParent) return;
      event.preventDefault();
      this.print();
    },
  },
};
