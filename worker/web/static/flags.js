// The list of the latest flags, which holds still while someone is reading it.

import { $, isSelected, update } from "./dom.js";
import { flagRow, revealEvidence } from "./verdicts.js";

const SCROLL_PAUSE_MS = 2000;

const list = $("#flags");
let latest = [], shown = [], paused = false, pointedAt = false, scrolledAt = -Infinity;

/** `total` counts every flagged post, of which some are never listed. */
export function showFlags(flags, total) {
  latest = flags;
  const newer = latest[0]?.time !== shown[0]?.time;
  if (newer && (paused || isBeingRead())) $("#newer").hidden = false;
  else if (newer) showLatest();
  $("#no-flags").hidden = shown.length > 0 || latest.length > 0;
  update($("#no-flags"), [
    total
      ? "There is no flag to list. Comments sent to the Perspective API are counted, but not kept."
      : "Nothing has been flagged since this process started.",
  ]);
}

function isBeingRead() {
  const scrolling = list.scrollTop > 0 || performance.now() - scrolledAt < SCROLL_PAUSE_MS;
  const inUse = pointedAt || list.matches(":focus-within") || isSelected(list);
  return shown.length > 0 && (scrolling || inUse);
}

function showLatest() {
  shown = latest;
  list.replaceChildren(...shown.map(flagRow));
  list.hidden = shown.length === 0;
  list.scrollTop = 0;
  revealEvidence(list);
  $("#newer").hidden = true;
}

// Not :hover, which stays on after a finger has left the screen.
list.onpointerenter = list.onpointerleave = ({ type }) => (pointedAt = type === "pointerenter");
window.onscroll = list.ontouchmove = () => (scrolledAt = performance.now());

$("#newer").onclick = () => {
  showLatest();
  $("#pause").focus();
};

$("#pause").onclick = () => {
  paused = !paused;
  $("#pause").textContent = paused ? "Resume" : "Pause";
};
