// One object: its name and its appearances, which can be judged, corrected, split off and merged with another's.

import { get, send } from "../api.js";
import { button, fill, h, icon } from "../dom.js";
import { count, objectName } from "../format.js";
import { card, grid, mosaic, pager, saliencyChoice, tickBox } from "../parts/cards.js";
import { judging } from "../parts/judging.js";
import { teachButton } from "../parts/lesson.js";
import { nameField } from "../parts/name.js";
import { pickObject } from "../parts/objects.js";
import { confirm, empty, toast } from "../parts/states.js";
import { opening, viewer } from "../parts/viewer.js";
import { changed, go, href, pageOf, route } from "../router.js";

const PAGE = 96;

export default async function object({ id, params, signal }) {
  const page = pageOf(params);
  const path = `/objects/${encodeURIComponent(id)}`;
  const fetched = () => get(path, { offset: (page - 1) * PAGE, limit: PAGE }, signal);
  let found = await fetched();
  const [cover, about, members, selected] = [h(".cover"), h("p.soft"), h("div"), new Set()];
  const verdicts = judging(
    () => found.query,
    () => (refresh.hidden = false),
  );
  const closeUp = viewer(signal, { actions: (member) => verdicts.buttons(member, false), onCorrect });
  const name = nameField(found.name, found.text ?? "Name this object", async (text) => {
    return (found.name = (await send("PUT", `${path}/name`, { name: text })).name);
  });

  async function onCorrect(member, box) {
    await verdicts.judge({ ...member, box }, true);
    member.box = box;
    showMembers();
  }

  async function reload() {
    await verdicts.saved();
    found = await fetched();
    name.show(found.name);
    selected.clear();
    render();
  }

  async function merge() {
    const other = await pickObject(`Merge into ${objectName(found)}`, found);
    const text = `${objectName(other)}, with its appearances and verdicts, becomes part of ${objectName(found)}.`;
    const action = () => send("POST", `${path}/merge`, { object_ids: [other.id] }).then(reload);
    confirm("Merge these objects?", text, ["Keep them apart", "Merge"], action);
  }

  async function split() {
    const chosen = [...selected].map(({ item_id, box }) => ({ item_id, box }));
    const part = await send("POST", `${path}/split`, { members: chosen });
    toast(`Moved ${count(part.count, "appearance")} to a new object.`);
    go(`#/objects/${part.id}`);
  }

  function remove() {
    const text = `${objectName(found)} will be deleted, with its name and your verdicts. No file is touched.`;
    const action = () => send("DELETE", path).then(() => go("#/objects", { replace: true }));
    confirm("Delete this object?", text, ["Keep it", "Delete"], action);
  }

  function memberCard(member) {
    function onTick(isTicked) {
      selected[isTicked ? "add" : "delete"](member);
      splitOff.hidden = !selected.size;
    }
    const extras = [tickBox(selected.has(member), onTick), ...verdicts.buttons(member, true)];
    return card(member, opening(member, found.members), { saliency: route().params.get("saliency"), extras });
  }

  function showMembers() {
    const advice = found.rejected.length
      ? "Withdraw a rejection below, or find more."
      : "Find more, and accept the right hits.";
    fill(
      members,
      found.members.length ? grid(found.members.map(memberCard)) : empty("spot", "No appearances", advice),
      pager({ page, pages: Math.ceil(found.count / PAGE) }, (number) => go(changed({ page: number }))),
      verdicts.rejectedList(found.rejected, "appearance", !found.count),
    );
  }

  function render() {
    verdicts.reset(found.members, found.rejected);
    refresh.hidden = splitOff.hidden = true;
    fill(cover, mosaic({ ...found, members: found.members.slice(0, 1) }));
    about.textContent = `Object ${found.id} · ${count(found.count, "appearance")}`;
    showMembers();
  }

  function onSaliency(saliency) {
    go(changed({ saliency }), { replace: true, quiet: true });
    showMembers();
  }

  const refresh = button("Update the list", { icon: "refine", action: reload });
  const splitOff = button("Split off", { icon: "split", title: "Move the selected to a new object", action: split });
  const search = (values) => href("/search", { object: found.id, ...values });
  const actions = [
    button("Delete", { icon: "bin", bare: true, kind: "quiet", onclick: remove }),
    button("Merge", { icon: "merge", kind: "quiet", onclick: merge }),
    button("Screen time", { icon: "play", kind: "quiet", href: search({ view: "timeline" }) }),
    button("Find more", { icon: "search", key: "f", href: search() }),
    teachButton(() => ({ object_id: found.id, name: name.value() || null })),
  ];
  const node = h(
    "div",
    h("a.crumb", { href: "#/objects" }, icon("back"), "Objects"),
    h(".heading.hero", cover, h(".titles", name.node, about), h(".row", actions)),
    h(
      ".heading",
      h("h2", "Appearances"),
      h(".row", refresh, splitOff, saliencyChoice(params.get("saliency"), onSaliency)),
    ),
    members,
  );
  render();
  const update = (now) => pageOf(now) === page && (closeUp.sync(found.members, now), true);
  return { title: objectName(found), node, update, whenStale: "reload" };
}
