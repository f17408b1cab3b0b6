"use strict";

const FIRST_SHOWN = 50;

// Narrows one suite's cases by status or by a spot in the plot, and by text.
function enableFilters(suite, list) {
  const cards = [...list.querySelectorAll(".case")];
  const tags = [...list.querySelectorAll("[data-tag]")];
  const spots = [...suite.querySelectorAll(".spot")];
  const search = list.querySelector("input");
  const footer = list.querySelector(".shown");
  const rest = footer.querySelector("button");
  let texts = null;
  let chosen = tags[0];

  function isChosen(card, place, places) {
    if (places) return places.has(place);
    return !chosen.dataset.tag || card.dataset.tags.split("|").includes(chosen.dataset.tag);
  }

  function show(limit = FIRST_SHOWN) {
    const query = search.value.trim().toLowerCase();
    if (query) texts ??= cards.map((card) => card.textContent.toLowerCase());
    const places = chosen.dataset.cases && new Set(chosen.dataset.cases.split(" ").map(Number));
    let matches = 0;
    cards.forEach((card, place) => {
      const match = isChosen(card, place, places) && (!query || texts[place].includes(query));
      if (match) matches += 1;
      card.hidden = !match || matches > limit;
    });
    for (const control of [...tags, ...spots]) {
      control.setAttribute("aria-pressed", control === chosen);
    }
    const shown = Math.min(matches, limit);
    footer.firstElementChild.textContent = matches
      ? `Showing ${shown} of ${matches}${places ? " at the selected spot" : ""}.`
      : "No case matches.";
    rest.hidden = shown === matches;
  }

  function choose(control) {
    chosen = control === chosen ? tags[0] : control;
    show();
    if (spots.includes(chosen) || list.getBoundingClientRect().top < 0) list.scrollIntoView();
  }

  function reveal(hash) {
    const card = cards.find((card) => `#${card.id}` === hash);
    if (!card?.hidden) return;
    chosen = tags[0];
    search.value = "";
    show(Math.max(FIRST_SHOWN, cards.indexOf(card) + 1));
    card.scrollIntoView();
  }

  for (const control of [...tags, ...spots]) {
    control.addEventListener("click", () => choose(control));
  }
  for (const spot of spots) {
    spot.addEventListener("keydown", (event) => {
      if (event.key !== "Enter" && event.key !== " ") return;
      event.preventDefault();
      choose(spot);
    });
  }
  for (const link of suite.querySelectorAll("a")) {
    link.addEventListener("click", () => reveal(link.hash));
  }
  search.addEventListener("input", () => show());
  rest.addEventListener("click", () => show(Infinity));
  list.querySelector(".filters").hidden = footer.hidden = false;
  show();
  reveal(location.hash);
}

for (const list of document.querySelectorAll(".cases")) {
  enableFilters(list.closest(".suite"), list);
}
