// Keyboard shortcuts. They are caught before a tab bar or a button that has the focus sees them.
export default {
  template: `<span hidden />`,
  props: { keys: Array },
  emits: ["press"],
  mounted() {
    this.listening = new AbortController();
    const options = { capture: true, signal: this.listening.signal };
    window.addEventListener("keydown", this.press, options);
    window.addEventListener("keyup", this.release, options);
    window.addEventListener("pointerdown", () => (this.tabbed = false), options);
  },
  unmounted() {
    this.listening.abort();
  },
  methods: {
    press(event) {
      const key = event.key?.toLowerCase();
      if (key === "tab") this.tabbed = true;
      const typing = event.target.matches("input:not([type=checkbox], [readonly]), textarea, select");
      // Enter presses a control only if Tab has just led there, and not where a click left the focus.
      const pressing = key === "enter" && this.tabbed && event.target !== document.body;
      const covered = document.querySelector(".q-dialog, .q-menu");
      if (event.ctrlKey || event.metaKey || event.altKey || typing || pressing || covered) return;
      if (!this.keys.includes(key) || !this.$el.parentElement.offsetParent) return;
      event.preventDefault();
      event.stopPropagation();
      this.tabbed = false;
      if (!event.repeat || key.startsWith("arrow")) this.$emit("press", key);
    },
    // A switch and a menu act when Enter comes up.
    release(event) {
      if (event.key === "Enter" && !this.tabbed && this.$el.parentElement.offsetParent) event.stopPropagation();
    },
  },
};
