// The list of utilities: show the rows that match the query and the filters.

const table = document.querySelector("#utilities");
const showAllButton = document.querySelector("#every");
const INITIAL_ROW_COUNT = 100;
const MAX_NAME_COUNT = 25;

// The rows are compressed, to keep the report small.
const entriesLoaded = Promise.all([SEARCH.rows, SEARCH.entries].map(decompress)).then(([html, entries]) => {
  table.tBodies[0].innerHTML = html; // escaped when the report was built
  table.classList.add("sortable");
  showView();
  const rows = new Map([...table.tBodies[0].rows].map((row) => [`${row.cells[1].textContent}-${row.cells[2].textContent}`, row]));
  return JSON.parse(entries).map(([key, names, counties, fields]) => {
    const [id, state] = key.split("-");
    const row = rows.get(key);
    return { key, id, state, names, counties, fields, row, link: row?.querySelector("a"), hasScorecard: Boolean(row) };
  });
});
let uniqueMatchLink; // the link that Enter opens

async function filterRows() {
  const entries = await entriesLoaded;
  const { q, state, scope } = form.elements;
  const candidates = entries.filter(
    (entry) => entry.state === (state.value || entry.state) && (entry.link || !entry.row || scope?.value),
  );
  const query = q.value.trim();
  const { kind, matches } = query ? matchQuery(candidates, query) : { matches: candidates.filter((entry) => entry.row) };
  const filterValues = SEARCH.filtered.map((name) => form[name].value);
  const passesFilters = ({ fields, row }) => row && filterValues.every((value, index) => !value || value === fields[index]);
  const visible = matches.filter(passesFilters);
  const rows = new Set(visible.map(({ row }) => row));
  for (const row of table.tBodies[0].rows) row.hidden = !rows.has(row);

  const unscored = matches.filter(({ row }) => !row).map(({ names, state }) => `${names[0]} (${state})`);
  const overflow = unscored.length > MAX_NAME_COUNT ? [`and ${unscored.length - MAX_NAME_COUNT} more`] : [];
  uniqueMatchLink = kind === "sure" && visible.length === 1 ? visible[0].link : null;
  const hints = { sure: "Choose a state.", county: "These serve that county.", weak: "No sure match: choose one." };
  document.querySelector("#hint").textContent = uniqueMatchLink ? "Enter opens it." : visible.length && kind ? hints[kind] : "";
  document.querySelector("#shown").textContent = visible.length.toLocaleString("en-US");
  document.querySelector("#unscored span").textContent = [...unscored.slice(0, MAX_NAME_COUNT), ...overflow].join("; ");
  document.querySelector("#unscored").hidden = !unscored.length;
  document.querySelector("#nothing").hidden = visible.length + unscored.length > 0;
  showAllButton.hidden = visible.length <= INITIAL_ROW_COUNT || table.matches(".every-row");
}

function showColumns() {
  table.dataset.shown = table.querySelector("th[data-view]:not([hidden])").dataset.view.split(" ")[0];
}

function showList() {
  showColumns();
  filterRows();
}

form.addEventListener("input", filterRows);
form.addEventListener("change", showColumns);
form.q.addEventListener("keydown", ({ key }) => key === "Enter" && entriesLoaded.then(() => uniqueMatchLink?.click()));
showAllButton.addEventListener("click", () => {
  table.classList.add("every-row");
  filterRows();
});
for (const type of ["popstate", "pageshow"]) addEventListener(type, showList);
showList();
