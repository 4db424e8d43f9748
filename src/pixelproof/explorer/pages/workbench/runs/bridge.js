// Runs inside a report's sandbox, where a link cannot navigate and a decision cannot be saved.
(() => {
  const post = (message) => parent.postMessage(message, "*");
  const cards = () => [...document.querySelectorAll(".decide")];
  const report = () => JSON.parse(document.getElementById("data").textContent).corrections;
  const unquoted = (cell) => (cell.startsWith('"') ? cell.slice(1, -1).replaceAll('""', '"') : cell);
  let isSaving = false; // until the explorer answers, the report keeps its own way of deciding

  function decide(event) {
    const card = event.target.closest(".decide");
    const control = event.target.closest(event.type === "click" ? "button" : "select, input");
    if (!isSaving || !card || !control) return;
    event.stopPropagation();
    const decision = { kind: "decide", card: cards().indexOf(card) };
    const suggested = card.dataset.suggested || report().classes[0]?.[0];
    if (event.type === "change") post({ ...decision, action: "relabel", label: control.value || suggested });
    else post({ ...decision, action: control.ariaPressed === "true" ? "" : control.value, label: suggested });
  }

  // A card shows a decision only once it is saved.
  function show({ cards: decisions, saved }) {
    isSaving = true;
    cards().forEach((card, number) => {
      const decision = decisions[number];
      for (const button of card.querySelectorAll("button")) button.ariaPressed = button.value === decision?.action;
      const field = card.querySelector("select, input");
      field.hidden = decision?.action !== "relabel";
      if (field.hidden) return;
      if (field.length === 0) field.append(...report().classes.map(([name]) => new Option(name, name)));
      field.value = decision.label;
    });
    const note = Object.assign(document.createElement("p"), { id: "decided", role: "status" });
    note.textContent = `${saved} ${saved === 1 ? "decision" : "decisions"} saved in the run. Train again under Review labels to use them.`;
    document.querySelector(".download")?.replaceChildren(note);
  }

  addEventListener("click", decide, true);
  addEventListener("change", decide, true);
  addEventListener("click", (event) => {
    const link = event.target.closest('a[href^="#"]');
    if (!link) return;
    event.preventDefault();
    document.getElementById(link.getAttribute("href").slice(1))?.scrollIntoView();
  });
  addEventListener("keydown", (event) => {
    if (event.key !== "p" || !(event.ctrlKey || event.metaKey)) return;
    event.preventDefault();
    print();
  });
  addEventListener("message", ({ source, data }) => source === parent && (data.print ? print() : show(data)));
  addEventListener("load", () => {
    post({ kind: "length", length: document.documentElement.scrollHeight });
    if (cards().length) post({ kind: "cards", paths: report().paths.map(unquoted) });
  });
})();
