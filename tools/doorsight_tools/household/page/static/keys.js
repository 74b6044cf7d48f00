// Keys act on the card that has the focus, and on no other.

import {undo} from "./toast.js";

const actions = new WeakMap();

export function takesKeys(card, act) {
  card.tabIndex = -1;
  card.classList.add("card");
  actions.set(card, act);
  return card;
}

export function focusCard(card) {
  card?.focus({preventScroll: true});
  card?.scrollIntoView({block: "nearest"});
}

function inSight(card) {
  const {top, bottom} = card.getBoundingClientRect();
  return bottom > 120 && top < innerHeight - 80;
}

addEventListener("keydown", event => {
  const typing = event.target.matches("select, input:not([type=checkbox])");
  if (event.ctrlKey || event.metaKey || event.altKey || typing || document.querySelector("dialog")) return;
  const key = event.key.toLowerCase(), card = event.target.closest(".card");
  const cards = [...document.querySelectorAll(".card")];
  if (key === "j" || key === "k") focusCard(card ? cards[cards.indexOf(card) + (key === "j" ? 1 : -1)] : cards.find(inSight) ?? cards[0]);
  else if (event.repeat) return;
  else if (key === "u") undo();
  else if (key === "r") document.getElementById("rebuild").click();
  else if (card && !inSight(card) && /^[1-9nsd]$/.test(key)) focusCard(card);  // nobody answers for a face unseen
  else if (!card || !actions.get(card)(key)) return;
  event.preventDefault();
});
