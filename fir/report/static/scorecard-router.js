// utility.html#5109-MI: show the scorecard that the URL fragment names, or an error message.

const getRequestedKey = () => location.hash.slice(1).toUpperCase().replace(/^0+/, "");
let currentKey;

const createStateLinks = (keys) =>
  keys.flatMap((key, index) => [index ? ", " : "", createElement("a", { href: `#${key}` }, STATE_NAMES[key.split("-")[1]])]);

const getKeysOfUtility = (key) => [...PACKS.keys()].filter((other) => other.split("-")[0] === key.split("-")[0]).sort();

function showMessage(id) {
  for (const message of document.querySelectorAll("#unknown, #several, #missing")) message.hidden = message.id !== id;
  if (!id) return;
  scorecardContainer.hidden = form.hidden = true;
  document.title = document.querySelector(`#${id} h1`).textContent;
}

function loadPack(number, src) {
  return new Promise((resolve, reject) => {
    const onload = () => (packs.has(number) ? resolve(packs.get(number)) : reject());
    document.head.append(createElement("script", { src, onload, onerror: reject }));
  });
}

async function copyLink() {
  const status = document.querySelector("#copied");
  try {
    await navigator.clipboard.writeText(location.href);
    status.textContent = `Copied: ${location.href}`;
  } catch {
    status.textContent = location.href; // clipboard access was denied
    getSelection().selectAllChildren(status);
  }
}

function addLinks(key) {
  const state = key.split("-")[1];
  const otherKeys = getKeysOfUtility(key).filter((other) => other !== key);
  Object.assign(document.querySelector("#home-state"), { href: `states/${state}.html`, text: `All of ${STATE_NAMES[state]}` });
  document.querySelector("#elsewhere").append(...createStateLinks(otherKeys));
  document.querySelector("#elsewhere").hidden = !otherKeys.length;
  document.querySelector("#copy").addEventListener("click", copyLink);
}

async function showRequestedScorecard() {
  const key = getRequestedKey();
  if (key === currentKey) return;
  currentKey = key;
  if (!PACKS.has(key)) return offerStates(key);
  const number = PACKS.get(key);
  const src = `scorecards/${number}.js`;
  const blocks = await (packs.get(number) ?? loadPack(number, src)).catch(() => null);
  const isLoaded = blocks?.[0].columns[0].includes(key);
  if (key !== getRequestedKey()) return; // the fragment changed during the load
  document.querySelector("#missing code").textContent = src;
  showMessage(isLoaded ? null : "missing");
  if (!isLoaded) return;
  showScorecard(blocks, key, { linked: true });
  addLinks(key);
  scrollTo(0, 0);
}

function offerStates(key) {
  const keys = getKeysOfUtility(key);
  if (keys.length === 1 && !key.includes("-")) return location.replace(`#${keys[0]}`);
  document.querySelector("#several span").replaceChildren(...createStateLinks(keys));
  document.querySelector("#unknown a").search = new URLSearchParams(/^[A-Z ]+$/.test(key) ? { q: key } : {});
  showMessage(keys.length ? "several" : "unknown");
}

document.querySelector(".skip").addEventListener("click", (event) => {
  event.preventDefault(); // its fragment would replace the scorecard's
  scorecardContainer.querySelector("h1")?.focus();
});
// Back fires no hashchange when the switches differ too.
for (const type of ["hashchange", "popstate"]) addEventListener(type, showRequestedScorecard);
showRequestedScorecard();
