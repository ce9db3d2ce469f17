// Shows a frame, and tells the kernel where the pointer or the arrow keys are. plot_widget.py
// answers with what is there.

const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const POINTING_MS = 40;

// Jupyter takes a plain key as a command for the cell, so Enter would never reach a button.
function keepKeys(event) {
  const isRunCell = event.key === "Enter" && event.shiftKey;
  if (!(event.ctrlKey || event.metaKey || event.altKey || isRunCell || event.key === "Escape")) {
    event.stopPropagation();
  }
}

function add(parent, tag, className) {
  return Object.assign(parent.appendChild(document.createElement(tag)), { className });
}

function render({ model, el }) {
  const stage = add(el, "div", "fs-stage");
  const image = add(stage, "img", "fs-plot");
  const ring = add(stage, "div", "fs-ring");
  const readout = add(el, "div", "fs-readout");
  stage.tabIndex = 0;
  stage.setAttribute("role", "application");
  readout.setAttribute("aria-live", "polite");
  image.draggable = false;

  function showFrame() {
    const { source, description } = model.get("frame");
    el.hidden = !source;
    if (source) image.src = source;
    image.alt = description ?? "";
    stage.setAttribute("aria-label", `${image.alt} Arrow keys read it, and Enter goes there.`);
  }

  function showPointed() {
    const { x, y, text, can_pick } = model.get("pointed");
    ring.hidden = !text;
    // Both are shares of the width, as a margin's percentages are.
    if (text) Object.assign(ring.style, { left: `${100 * x}%`, marginTop: `${100 * y}%` });
    readout.textContent = text ?? model.get("hint");
    readout.classList.toggle("fs-quiet", !text);
    stage.style.cursor = can_pick ? "pointer" : "";
  }

  function place(event) {
    const box = image.getBoundingClientRect();
    return { x: (event.clientX - box.left) / box.width, y: (event.clientY - box.top) / box.width };
  }

  let waiting = null;
  function sendSoon(message) {
    if (!waiting) setTimeout(() => (model.send(waiting), (waiting = null)), POINTING_MS);
    waiting = message;
  }

  stage.onpointermove = (event) => sendSoon({ action: "point", ...place(event) });
  stage.onpointerleave = stage.onblur = () => sendSoon({ action: "leave" });
  stage.onclick = (event) => model.send({ action: "pick", ...place(event) });
  stage.onkeydown = (event) => {
    const arrow = ARROWS[event.key];
    if (arrow) {
      model.send({ action: "step", right: arrow[0], down: arrow[1], count: event.shiftKey ? 10 : 1 });
    } else if (event.key === " " || (event.key === "Enter" && !event.shiftKey)) {
      model.send({ action: "pick" });
    } else {
      return;
    }
    event.preventDefault();
    event.stopPropagation();
  };
  // By the time that anything in the panel has the focus, this view is inside it.
  const guardPanel = () => el.closest(".fftscope")?.addEventListener("keydown", keepKeys);
  document.addEventListener("focusin", guardPanel);

  let pixels = 0;
  const sizing = new ResizeObserver(() => {
    const before = pixels;
    pixels = image.clientWidth * devicePixelRatio;
    if (!pixels || pixels === before) return;
    model.set("is_fine", pixels > model.get("plain_pixels"));
    model.save_changes();
  });
  sizing.observe(image);

  model.on("change:frame", showFrame);
  model.on("change:pointed", showPointed);
  showFrame();
  showPointed();
  return () => {
    sizing.disconnect();
    document.removeEventListener("focusin", guardPanel);
  };
}

export default { render };
