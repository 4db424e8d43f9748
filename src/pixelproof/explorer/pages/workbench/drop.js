// Takes files and whole folders, dropped anywhere on its card or chosen, and uploads them in turn.
export default {
  template: `
    <div class="drop">
      <button type="button" :class="{ over }" :disabled="busy" @click="$refs.input.click()">
        <q-icon name="upload" /> {{ busy ? sent : label }}
      </button>
      <input ref="input" type="file" hidden :accept="accept" :multiple="!accept" @change="choose" />
    </div>`,
  props: { label: String, accept: String, url: String, limit: Number },
  emits: ["done"],
  data: () => ({ over: false, busy: false, sent: "", batch: 0 }),
  mounted() {
    const card = this.$el.closest("section");
    card.addEventListener("dragover", (event) => (event.preventDefault(), (this.over = true)));
    card.addEventListener("dragleave", () => (this.over = false));
    card.addEventListener("drop", this.drop);
  },
  methods: {
    choose(event) {
      this.send([...event.target.files].map((file) => [file.name, file]));
      event.target.value = "";
    },
    async drop(event) {
      event.preventDefault();
      this.over = false;
      // The items are gone after the first await, so all are taken now.
      const items = [...event.dataTransfer.items].filter((item) => item.kind === "file");
      const found = items.map((item) => item.webkitGetAsEntry() ?? item.getAsFile());
      this.send((await Promise.all(found.map(filesOf))).flat());
    },
    async send(files) {
      if (this.busy) return;
      const batch = ++this.batch;
      const failed = [];
      this.busy = true;
      for (const [number, [name, file]] of files.entries()) {
        this.sent = `Reading ${number + 1} of ${files.length}`;
        const url = `${this.url}/${batch}?${new URLSearchParams({ name })}`;
        const fits = file && file.size <= this.limit;
        const answer = fits && (await fetch(url, { method: "POST", body: file }).catch(() => null));
        if (!answer?.ok) failed.push(name);
      }
      this.busy = false;
      this.$emit("done", batch, failed.length, failed[0] ?? "");
    },
  },
};

async function filesOf(entry) {
  if (entry instanceof File) return [[entry.name, entry]];
  if (entry.isFile) {
    const file = await new Promise((done) => entry.file(done, () => done(null)));
    return [[entry.fullPath.slice(1), file]];
  }
  const reader = entry.createReader();
  const children = [];
  for (;;) {
    const some = await new Promise((done) => reader.readEntries(done, () => done([])));
    if (!some.length) break; // a reader gives at most a hundred at a time
    children.push(...some.filter((child) => !child.name.startsWith(".")));
  }
  return (await Promise.all(children.map(filesOf))).flat();
}
