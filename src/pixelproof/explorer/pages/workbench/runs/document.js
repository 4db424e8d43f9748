// A whole HTML page in a sandbox. A run may come from anyone, so its report must not be able to
// read the explorer's address or use its rights.
export default {
  template: `<iframe class="document" :src="url" :title="title" sandbox="allow-scripts allow-downloads" referrerpolicy="no-referrer" />`,
  props: { html: String, title: String },
  data: ({ html }) => ({ url: URL.createObjectURL(new Blob([html], { type: "text/html" })) }),
  unmounted() {
    URL.revokeObjectURL(this.url);
  },
};
