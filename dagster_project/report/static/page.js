// What every page of the report does: it says how old its data has become, and the front page filters its lists.
{
  const all = (selector) => [...document.querySelectorAll(selector)];

  // A page that is no longer rebuilt must not go on looking fresh.
  const age = document.getElementById("age");
  const days = age && Math.floor((Date.now() - Date.parse(age.dataset.until)) / 864e5);
  if (age && days >= age.dataset.old) {
    const from = new Date(age.dataset.until).toLocaleDateString("en-GB", { dateStyle: "medium", timeZone: "UTC" });
    age.firstElementChild.textContent = `The newest data is ${days} days old, from ${from}.`;
    age.hidden = false;
    for (const each of all("#blind-spots > .quiet:not(.foot)")) each.textContent = "None was known on this report's day.";
  }

  const search = document.getElementById("search"), tiles = all("[data-show]"), ships = all("[data-status]");
  const plain = (text) => text.normalize("NFD").replace(/\p{M}/gu, "").toLowerCase();
  function filter() {
    const status = tiles.find((each) => each.ariaPressed === "true")?.dataset.show;
    const words = plain(search?.value ?? "").split(/\s+/).filter(Boolean);
    const chosen = new Set(ships.filter((each) => each.dataset.status === status).map((each) => each.dataset.ship));
    for (const item of all("[data-ship]")) {
      // The advice names other components, so it is not searched.
      const parts = item.matches(".actions > li") ? [...item.children].slice(0, 2) : [item];
      const text = plain([item.dataset.ship, ...parts.map((each) => each.textContent)].join(" "));
      item.hidden = (status && !chosen.has(item.dataset.ship)) || !words.every((word) => text.includes(word));
    }
    const filtered = Boolean(status || words.length), shown = document.getElementById("shown");
    for (const each of all("details.more, #set-aside")) each.open = filtered;
    document.body.classList.toggle("filtered", filtered);
    shown.hidden = !filtered;
    shown.textContent = `Showing ${ships.filter((each) => !each.hidden).length} of ${ships.length} ships.`;
  }
  search?.addEventListener("input", filter);
  for (const tile of tiles) {
    tile.onclick = () => {
      for (const each of tiles) each.ariaPressed = each === tile && each.ariaPressed !== "true";
      filter();
    };
  }
}
