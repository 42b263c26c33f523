// Lets keys press the buttons of the tool around it, and keeps a second press from judging an unseen item.
// Only the browser knows when an item appeared, and whether a key is being held down.
const READING_TIME = 500; // milliseconds; the slowest double click
const PATIENCE = 4000; // with the kernel, before the user is told that it does not answer

function render({ model, el, signal }) {
  let timer;
  const attach = () => {
    const tool = el.closest(".cl-judging");
    if (!tool) return signal.aborted || requestAnimationFrame(attach);
    const waiting = () => tool.classList.contains("cl-waiting");
    const wait = () => {
      clearTimeout(timer);
      tool.classList.add("cl-waiting");
      timer = setTimeout(() => tool.classList.add("cl-silent"), PATIENCE);
    };
    const takeKeys = () => tool.focus({ preventScroll: true });
    tool.tabIndex = 0;
    tool.dataset.lmSuppressShortcuts = "true"; // in JupyterLab, 1 would turn the cell into a heading
    const onKey = (event) => {
      const key = event.key.length === 1 ? event.key.toLowerCase() : event.key;
      if (key === "Enter" && event.target.matches("input")) setTimeout(takeKeys); // after the name
      if (event.target.matches("input") || event.ctrlKey || event.metaKey || event.altKey) return;
      if (!model.get("key_names").includes(key)) return;
      event.preventDefault();
      event.stopPropagation();
      if (event.repeat || waiting()) return;
      wait();
      model.send({ key });
    };
    const onClick = (event) => {
      if (!event.target.closest("button.cl-step")) return;
      if (waiting()) event.stopPropagation();
      else wait();
      takeKeys(); // a button that is switched off would take the keys with it
    };
    tool.addEventListener("keydown", onKey, { capture: true, signal });
    tool.addEventListener("click", onClick, { capture: true, signal });
    model.on("change:answers", () => {
      clearTimeout(timer);
      tool.classList.remove("cl-silent");
      tool.classList.add("cl-waiting");
      timer = setTimeout(() => tool.classList.remove("cl-waiting"), READING_TIME);
    });
  };
  el.innerHTML = '<span class="cl-keys-on"></span><span class="cl-keys-off">Click here to use the keys.</span>';
  el.innerHTML += '<div class="cl-no-answer" role="alert"></div>';
  el.firstChild.textContent = model.get("legend");
  el.lastChild.textContent = model.get("no_answer");
  attach();
}

export default { render };
