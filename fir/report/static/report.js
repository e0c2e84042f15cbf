// Shared by every page: draw its charts, and synchronize its switches and sort order with the URL.

// Charts

// vega.js has the compressed chart library. Pages without charts omit it.
const librariesLoaded = new Promise((resolve) => addEventListener("DOMContentLoaded", resolve)).then(async () => {
  if (typeof VEGA === "undefined") return;
  const script = document.createElement("script");
  script.textContent = await decompress(VEGA);
  document.head.append(script);
});
const drawings = new WeakMap();

// A chart contains its specification, or names one of TRENDS and takes its rows from an ancestor.
function getChartSpec(container) {
  const data = { values: container.closest("[data-rows]")?.dataset.rows, format: { type: "csv" } };
  const { trend } = container.dataset;
  return trend ? { ...TRENDS[trend], data } : JSON.parse(container.firstElementChild.textContent);
}

async function drawChart(container) {
  await librariesLoaded;
  // Yield to the event loop before each chart, so that the page stays responsive.
  await new Promise((resolve) => setTimeout(resolve));
  if (!container.isConnected) return {};
  const spec = getChartSpec(container);
  const isFluid = spec.width === "container";
  // Vega's own "container" shrinks a hidden chart to nothing when the window is resized.
  if (isFluid) spec.width = container.clientWidth || 300;
  // Most trend charts have empty layers, for which Vega would log warnings.
  const options = { renderer: "svg", actions: false, logLevel: container.dataset.trend ? 1 : 2 };
  const { view } = await vegaEmbed(container, spec, options);
  return { view, isFluid, width: spec.width };
}

async function fitChart(container) {
  if (!container.clientWidth) return; // hidden; resizeObserver fires when it becomes visible
  if (!drawings.has(container)) drawings.set(container, drawChart(container));
  const drawing = await drawings.get(container);
  if (drawing.isFluid && container.clientWidth && container.clientWidth !== drawing.width) {
    drawing.width = container.clientWidth;
    await drawing.view.width(drawing.width).runAsync();
  }
  // Vega gives rules and empty layers a graphics role but no accessible name.
  for (const symbol of container.querySelectorAll("[role=graphics-symbol]:not([aria-label])")) symbol.ariaHidden = true;
  // Make an overflowing chart scrollable by keyboard.
  if (container.scrollWidth > container.clientWidth + 1) container.tabIndex = 0;
}

const resizeObserver = new ResizeObserver((entries) =>
  requestAnimationFrame(() => entries.forEach(({ target }) => fitChart(target))),
);

function drawCharts() {
  for (const container of document.querySelectorAll(".chart")) {
    if (container.closest("details:not([open])")) continue;
    resizeObserver.observe(container);
    fitChart(container);
  }
}

// URL parameters

function setUrlParameters(entries) {
  const url = new URL(location.href);
  for (const [name, value] of entries) {
    if (value) url.searchParams.set(name, value);
    else url.searchParams.delete(name);
  }
  history.replaceState(history.state, "", url);
}

const getUrlParameter = (name) => new URLSearchParams(location.search).get(name);

// Tables

const initialRowOrders = new WeakMap();
const getHeadings = (table) => [...table.tHead.rows[table.tHead.rows.length - 1].cells];
const getColumnName = (heading) => heading.dataset.name ?? String(heading.cellIndex);
const getSortParameter = (table) => table.dataset.sort ?? "sort";

function getSortKey(cell) {
  const text = (cell.firstChild?.textContent ?? "").trim(); // excludes the <small> annotation
  if (text === "–" || text === "") return null;
  const number = Number(text.replace("−", "-").replace(/[,$%+<]/g, ""));
  return Number.isNaN(number) ? text : number;
}

// The parameter "sort=saidi" sorts ascending by that column, and "sort=-saidi" descending.
function sortTable(table) {
  const requested = getUrlParameter(getSortParameter(table)) ?? "";
  if (requested === (table.dataset.sorted ?? "")) return;
  table.dataset.sorted = requested;
  if (!initialRowOrders.has(table)) initialRowOrders.set(table, [...table.tBodies[0].rows]);
  const direction = requested.startsWith("-") ? -1 : 1;
  const heading = getHeadings(table).find((cell) => getColumnName(cell) === requested.replace(/^-/, ""));
  for (const cell of getHeadings(table)) {
    cell.ariaSort = cell !== heading ? null : direction > 0 ? "ascending" : "descending";
  }
  const rows = initialRowOrders.get(table).map((row) => [heading ? getSortKey(row.cells[heading.cellIndex]) : null, row]);
  rows.sort(([a], [b]) => {
    if (a === null || b === null) return (a === null) - (b === null); // nulls last
    const isNumeric = typeof a === "number" && typeof b === "number";
    return direction * (isNumeric ? a - b : String(a).localeCompare(b));
  });
  table.tBodies[0].append(...rows.map(([, row]) => row));
}

const sortTables = () => document.querySelectorAll("table.sortable").forEach(sortTable);

document.addEventListener("click", ({ target }) => {
  const heading = target.closest(".sortable thead th[scope=col]");
  if (!heading) return;
  const sign = heading.ariaSort === "ascending" ? "-" : "";
  setUrlParameters([[getSortParameter(heading.closest("table")), sign + getColumnName(heading)]]);
  sortTables();
});

// On a phone the rows of a .stack table become cards, in which each cell names its column.
function labelCells(table) {
  const groups = [...(table.querySelector(".groups")?.cells ?? [])].flatMap((cell) =>
    Array(cell.colSpan).fill(cell.textContent),
  );
  const labels = getHeadings(table).map((cell, index) => [groups[index], cell.textContent].filter(Boolean).join(": "));
  for (const cell of table.querySelectorAll("tbody td")) cell.dataset.label = labels[cell.cellIndex];
}

// Maps: each has one tab stop, and an arrow key moves focus to the nearest tile in its direction.

const ARROWS = { ArrowLeft: [0, -1], ArrowRight: [0, 1], ArrowUp: [-1, 0], ArrowDown: [1, 0] };

document.addEventListener("keydown", (event) => {
  const current = event.target.closest(".map a");
  if (!current || !ARROWS[event.key] || event.altKey) return;
  event.preventDefault();
  const [down, right] = ARROWS[event.key];
  const getDistance = (tile) => {
    const rows = tile.style.gridRowStart - current.style.gridRowStart;
    const columns = tile.style.gridColumnStart - current.style.gridColumnStart;
    const offset = rows * down + columns * right;
    return offset > 0 ? offset + 12 * Math.abs(rows * right + columns * down) : Infinity;
  };
  const candidates = [...current.parentElement.querySelectorAll("a")].filter((tile) => getDistance(tile) < Infinity);
  const [next] = candidates.sort((a, b) => getDistance(a) - getDistance(b));
  if (!next) return;
  current.tabIndex = -1;
  next.tabIndex = 0;
  next.focus();
});

for (const type of ["focusin", "pointerover"]) {
  document.addEventListener(type, ({ target }) => {
    const tile = target.closest?.(".map > *");
    if (tile) tile.closest("figure").querySelector(".readout").textContent = tile.title;
  });
}

// Switches

const form = document.querySelector("form.choices");

// A field whose URL parameter is missing or invalid takes its default.
function updateFormFromUrl() {
  for (const field of form.querySelectorAll("input[name], select[name]")) {
    const requested = getUrlParameter(field.name);
    if (field.type === "radio") {
      const isValid = [...form.elements[field.name]].some(({ value }) => value === requested);
      field.checked = isValid ? field.value === requested : field.defaultChecked;
    } else if (field.type === "checkbox") {
      field.checked = requested === field.value;
    } else if (field.value !== (requested ?? "")) {
      field.value = requested ?? "";
      if (field.selectedIndex < 0) field.selectedIndex = 0;
    }
  }
}

function updateUrlFromForm() {
  const formData = new FormData(form);
  setUrlParameters([...form.querySelectorAll("[name]")].map(({ name }) => [name, formData.get(name)]));
}

// Apply the URL parameters to the page.
function showView() {
  if (form) updateFormFromUrl();
  const view = form && `${form.standard.value}-${form.events.value}`;
  for (const element of document.querySelectorAll("[data-view]")) {
    element.hidden = !element.dataset.view.includes(view);
  }
  sortTables();
  document.querySelectorAll(".stack table").forEach(labelCells);
  drawCharts();
}

async function decompress(base64) {
  const bytes = Uint8Array.from(atob(base64), (character) => character.charCodeAt(0));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).text();
}

// Initially hidden content is compressed, to keep the report small.
for (const template of document.querySelectorAll("template[data-packed]")) {
  decompress(template.dataset.packed).then((html) => {
    template.outerHTML = html; // escaped when the report was built
    showView();
  });
}

// Copy the switches' values to the URL of a link to another page that has them.
function propagateSwitches({ target }) {
  const link = target.closest?.("a[href*='states'], a[href*='utilit']");
  if (!link?.pathname.endsWith(".html")) return;
  const url = new URL(link.href);
  for (const name of ["events", "standard"]) url.searchParams.set(name, form[name].value);
  link.href = url;
}

if (form) {
  form.autocomplete = "off"; // otherwise Back restores field values that contradict the URL
  for (const type of ["click", "pointerdown"]) document.addEventListener(type, propagateSwitches);
  form.addEventListener("input", updateUrlFromForm);
  form.addEventListener("change", () => {
    updateUrlFromForm();
    showView();
  });
  form.addEventListener("submit", (event) => event.preventDefault());
}
document.addEventListener("toggle", drawCharts, true);
for (const type of ["popstate", "pageshow"]) addEventListener(type, showView);
showView();
