// How long an object is on screen in each video.

import { h } from "../dom.js";
import { clock } from "../format.js";
import { empty } from "./states.js";

export const noVideos = () => empty("play", "No videos", "Screen time is measured in videos, and none is searched.");

/** The hits of the `videos` that /timeline gave. */
export const spansOf = (videos) => videos.flatMap((video) => video.hits);

/** `linkTo(hit)` gives the attributes of a link that opens a span. */
export function timeline(videos, linkTo) {
  function bar(hit, { duration_s }) {
    const label = `${clock(hit.start_s)} to ${clock(hit.end_s)}, ${hit.verdict}`;
    const percent = (seconds) => `${(100 * seconds) / duration_s}%`;
    const style = { left: percent(hit.start_s), width: percent(hit.end_s - hit.start_s) };
    return h("a", { ...linkTo(hit), title: label, "aria-label": label, "data-verdict": hit.verdict, style });
  }

  function row(video) {
    const unsure = video.unsure_seconds ? ` · ${video.unsure_seconds.toFixed(1)} s more unsure` : "";
    // Under a date or place filter, the video is longer than the part that was measured.
    const duration_s = Math.max(video.duration_s, ...video.hits.map((hit) => hit.end_s));
    return h(
      "li",
      h(
        ".row.apart",
        h("span.name", { title: `${video.root}/${video.path}` }, video.path),
        h(
          "span",
          h("strong", `${video.seconds.toFixed(1)} s`),
          h("span.soft", ` of ${clock(video.duration_s)} · ${(100 * video.share).toFixed(0)}%${unsure}`),
        ),
      ),
      h(
        ".track",
        video.hits.map((hit) => bar(hit, { duration_s })),
      ),
    );
  }

  return h("ul.timeline", videos.map(row));
}
