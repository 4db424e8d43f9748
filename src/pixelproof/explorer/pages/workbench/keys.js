// Keyboard shortcuts. They are caught before a tab bar or a button that has the focus sees them.
export default {
  template: `<span hidden />`,
  props: { keys: Array },
  emits: ["press"],
  mounted() {
    window.addEventListener("keydown", this.press, true);
    window.addEventListener("click", this.release);
  },
  unmounted() {
    window.removeEventListener("keydown", this.press, true);
    window.removeEventListener("click", this.release);
  },
  methods: {
    press(event) {
      const key = event.key.toLowerCase();
      const typing = event.target.matches("input:not([type=checkbox]), textarea, select");
      const pressing = key === "enter" && event.target.matches("a, button, [role=switch]");
      const covered = document.querySelector(".q-dialog, .q-menu");
      if (event.ctrlKey || event.metaKey || event.altKey || typing || pressing || covered) return;
      if (!this.keys.includes(key) || !this.$el.parentElement.offsetParent) return;
      event.preventDefault();
      event.stopPropagation();
      if (!event.repeat || key.startsWith("arrow")) this.$emit("press", key);
    },
    // After a click, Enter must be the shortcut again, and not a second press of that button.
    release(event) {
      if (event.detail) document.activeElement?.closest("button, [role=switch]")?.blur();
    },
  },
};
