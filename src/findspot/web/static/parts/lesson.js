// Teaching: the button that starts it, and its progress in the top bar and in full.

import { query, send, server } from "../api.js";
import { button, fill, h, icon } from "../dom.js";
import { clock, sentence } from "../format.js";
import { go } from "../router.js";
import { onStatus, refreshStatus } from "../status.js";
import { crop } from "./cards.js";
import { confirm, toast, withCode } from "./states.js";

const hasEnded = (before) => before.lesson?.status === "running" && server.lesson.status !== "running";

/** `subject()` gives {examples}, {text}, {object_id} or {objects}, with an optional name. */
export function teachButton(subject) {
  async function action() {
    await send("POST", "/lesson", subject());
    await refreshStatus();
    go("#/detectors");
  }
  return button("Teach a detector", { icon: "teach", kind: "primary", action });
}

export function lessonPill() {
  const [symbol, text] = [h("span.spinner"), h("span")];
  const node = h("a.pill", { hidden: true, href: "#/detectors" }, symbol, text);
  onStatus((before) => {
    const status = server.lesson?.status;
    text.textContent = { running: "Teaching", done: "Ready", failed: "Failed" }[status] ?? "";
    node.hidden = !text.textContent;
    node.dataset.status = status;
    symbol.hidden = status !== "running";
    if (hasEnded(before) && status === "done") toast("The detector is ready.");
    if (hasEnded(before) && status === "failed") toast(`Could not teach: ${server.lesson.error}`, "bad");
  });
  return node;
}

function stepLine(step, isCurrent) {
  const amount = step.total ? `${step.done.toLocaleString("en")} of ${step.total.toLocaleString("en")}` : "";
  return h(
    "li",
    h("span.stage-name", isCurrent ? icon("next") : icon("check"), sentence(step.stage)),
    h("progress", {
      "aria-label": step.stage,
      max: step.total || 1,
      value: isCurrent ? (step.total ? step.done : null) : step.total || 1,
    }),
    h("span.soft", [amount, step.note].filter(Boolean).join(" · ")),
  );
}

/** Fills `list` with a job's stages. */
export function showSteps(list, { steps }) {
  const all = steps.length ? steps : [{ stage: "Starting" }];
  return fill(
    list,
    all.map((step) => stepLine(step, step === all.at(-1) || step.done < step.total)),
  );
}

/** The latest lesson in full. `onDetector` is called when it has made one. */
export function lessonPanel(signal, onDetector) {
  const node = h("section.lesson", { "aria-label": "Teaching" });
  const [elapsed, steps] = [h("span"), h("ol.steps")];
  let shown, question;

  function layOut(lesson) {
    const name = lesson.name ?? "a new detector";
    const stop = () => send("DELETE", `/lesson${query({ id: lesson.id })}`).then(refreshStatus);
    const dismiss = () => button("Dismiss", { icon: "close", bare: true, kind: "quiet", action: stop });
    const tryIt = () => (go(`#/detectors/${lesson.detector}`), stop().catch(() => {})); // The banner can stay.
    const cancel = () =>
      (question = confirm(`Stop teaching ${name}?`, "Its work so far is lost.", ["Keep going", "Stop"], stop));
    const [title, text, ...actions] = {
      running: [
        `Teaching ${name}`,
        ["Running for ", elapsed, ". It carries on while you use the rest of the page."],
        button("Cancel", { onclick: cancel }),
      ],
      done: [
        `Taught ${name}`,
        ["It took ", elapsed, "."],
        button("Try it", { icon: "spot", kind: "primary", action: tryIt }),
        dismiss(),
      ],
      failed: [`Could not teach ${name}`, withCode(sentence(lesson.error ?? "")), dismiss()],
      cancelled: [`Stopped teaching ${name}`, "Nothing was saved.", dismiss()],
    }[lesson.status];
    const role = lesson.status === "failed" ? "alert" : null;
    const heading = h(".heading", h(".titles", { role }, h("h2", title), h("p.soft", text)), h(".row", actions));
    fill(node, crop(lesson.cover), h(".story", heading, lesson.status === "running" && steps));
  }

  // Only the figures are redrawn while it runs, so that Cancel keeps its focus.
  function render() {
    const { lesson } = server;
    const isNew = lesson.id !== shown?.id || lesson.status !== shown?.status;
    shown = lesson;
    if (isNew) question?.close();
    node.hidden = !lesson.cover;
    if (node.hidden) return;
    if (isNew) layOut(lesson);
    node.dataset.status = lesson.status;
    elapsed.textContent = clock(lesson.elapsed_s, 0);
    showSteps(steps, lesson);
  }

  onStatus((before) => {
    render();
    if (before.lesson.detector !== server.lesson.detector) onDetector();
  }, signal);
  render();
  return node;
}
