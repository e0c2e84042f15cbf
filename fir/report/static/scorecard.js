// Fill the scorecard's template with one utility's rows. fir/report/utilities/ encodes them.

const scorecardContainer = document.querySelector("#scorecard");
const packs = new Map(); // by pack number: a promise of its blocks
const chartsAdded = decompress(SCORECARD_CHARTS).then((specs) => Object.assign(TRENDS, JSON.parse(specs)));
const REPEAT_MARKER = "\b"; // a run of cells equal to the previous one

function parseBlock(text) {
  const [heading, owners, ...columns] = text.split("\n");
  const [name, ...fields] = heading.split("\t");
  const parseColumn = (line) => line.split("\v").reduce((runs, run) => (runs.push(run === REPEAT_MARKER ? runs.at(-1) : run), runs), []);
  return { name, fields, owners: owners.split("\v"), columns: columns.map(parseColumn) };
}

function receivePack(number, base64) {
  packs.set(number, Promise.all([decompress(base64), chartsAdded]).then(([text]) => text.split("\f").map(parseBlock)));
}

// Return one utility's rows by slot name: the block's name, then the view if it has one.
function getSlots(blocks, key) {
  const utilityIndex = blocks[0].owners[blocks[0].columns[0].indexOf(key)];
  const slots = new Map();
  for (const { name, fields, owners, columns } of blocks) {
    owners.forEach((owner, index) => {
      const [ownerIndex, ...view] = owner.split(" ");
      if (ownerIndex !== utilityIndex) return;
      const cells = columns.map((runs) => runs[index].split("\t"));
      const rows = cells[0].map((_, row) => cells.map((column) => column[row]));
      slots.set([name, ...view].join(" "), fields.length ? [fields, ...rows] : rows);
    });
  }
  return slots;
}

// Strings in `children` become text nodes, so they are never parsed as HTML.
function createElement(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

const PARAGRAPH_CLASSES = { plain: "", warning: "callout warning" };

function fillText(slot, rows, linked) {
  const { style } = slot.dataset;
  for (const [lead, text, href, label] of rows) {
    const unbroken = text.replace(/([−+])(?=\$)/g, "$1\u2060"); // prevent a line break after the sign
    const parts = unbroken.split("`").map((part, index) => (index % 2 ? createElement("code", {}, part) : part));
    if (lead) parts.unshift(createElement("strong", {}, lead), " ");
    if (href && linked) parts.push(" ", createElement("a", { href, className: "screen" }, label));
    slot.append(createElement("p", { className: PARAGRAPH_CLASSES[style] ?? style }, ...parts));
  }
}

function fillTable(table, rows, linked) {
  const formats = table.dataset.formats.split(" ");
  for (const [href, heading, ...cells] of rows) {
    const name = href && href !== "*" && linked ? createElement("a", { href }, heading) : heading;
    const row = createElement("tr", { className: href === "*" ? "marked" : "" }, createElement("th", { scope: "row" }, name));
    row.append(...cells.map((text, index) => createElement("td", { className: formats[index + 1] === "text" ? "left" : "" }, text)));
    for (const cell of row.cells) {
      const quartile = ["Best", "Second", "Third", "Worst"].indexOf(cell.textContent) + 1;
      if (quartile) cell.className = `quarter q${quartile}`;
    }
    table.tBodies[0].append(row);
  }
}

function fillFigure(slot, [names, ...rows], headline) {
  slot.dataset.rows = [names, ...rows].join("\n");
  slot.querySelectorAll("figure").forEach((panel, index) => {
    panel.querySelectorAll("[data-cell]").forEach((cell, cellIndex) => (cell.textContent = headline[index][cellIndex + 2]));
  });
  // Remove the legend entries that this utility's charts do not use.
  for (const [className, name] of [["noted", "note"], ["adopted", "adopted"]]) {
    if (!rows.some((row) => row[names.indexOf(name)])) slot.querySelector(`.key .${className}`)?.remove();
  }
}

function showScorecard(blocks, key, { linked }) {
  const slots = getSlots(blocks, key);
  const [[, year, name]] = slots.get("who");
  scorecardContainer.before(form); // move the form out before its parent is replaced
  scorecardContainer.innerHTML = document.querySelector("#layout").innerHTML.replaceAll("{year}", Number(year));
  for (const slot of scorecardContainer.querySelectorAll("[data-slot]")) {
    const rows = slots.get(slot.dataset.slot);
    if (!rows) slot.remove();
    else if (slot.dataset.style) fillText(slot, rows, linked);
    else if (slot.querySelector("table")) fillTable(slot.querySelector("table"), rows, linked);
    else fillFigure(slot, rows, slots.get(slot.dataset.headline));
  }
  for (const empty of scorecardContainer.querySelectorAll(":is(details, section):not(:has([data-slot]))")) empty.remove();
  scorecardContainer.querySelector("h1").textContent = name;
  scorecardContainer.querySelector("header").after(form);
  scorecardContainer.hidden = form.hidden = false;
  document.title = name + scorecardContainer.dataset.title;
  showView();
}
