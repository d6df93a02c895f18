// Handing the sure hits on.

import { send } from "../api.js";
import { button, fill, h } from "../dom.js";
import { count, sentence } from "../format.js";
import { dialog } from "./states.js";

const KINDS = {
  csv: ["Table", "One row for each hit, as CSV"],
  paths: ["Paths", "The files, one to a line"],
  crops: ["Crops", "Each hit cut out of its picture"],
  clips: ["Clips", "Each hit's stretch of video"],
  originals: ["Originals", "Copies of the files"],
  dataset: ["Dataset", "Pictures and boxes, for FiftyOne"],
  timeline: ["Screen time", "One row for each video, as CSV"],
  picture: ["Timeline", "The spans of each video, as an SVG picture"],
};

/** `search()` gives the body of the search on show, or its {objects}. */
export function exportButton(search) {
  const outcome = h("p", { role: "alert" });

  async function download(kind) {
    const { url, file_name, left_out } = await send("POST", "/exports", { ...search(), kind });
    h("a", { href: url, download: file_name }).click();
    return left_out ? `The export lacks ${count(left_out, "file")} that could not be read.` : "";
  }

  function line([kind, [label, text]]) {
    async function action() {
      outcome.textContent = "Checking every hit…";
      outcome.textContent = await download(kind).catch((error) => sentence(error.message));
    }
    return [button(label, { icon: "download", action }), h("span.soft", text)];
  }

  function onclick() {
    const note = h("p.soft", "Every hit whose verdict is yes, or that you accepted, within the filters.");
    dialog("exports", "Export", note, h(".options", Object.entries(KINDS).map(line)), fill(outcome));
  }

  return button("Export", { icon: "download", kind: "quiet", onclick });
}
