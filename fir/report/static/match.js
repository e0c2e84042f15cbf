// Match a query against utilities' names, ids and counties. This is a port of the Python search
// in fir/report/utilities/, which documents the rules and supplies the word lists in SEARCH.

const expansions = new Map(Object.entries(SEARCH.spelled));
const tokenCache = new Map();

function tokenizeWithAnd(text) {
  if (!tokenCache.has(text)) {
    const normalized = text.replace(/\([A-Z]{2}\)\s*$/, "").normalize("NFKD").toLowerCase()
      .replace(/[.'\u2019\u0300-\u036f]/g, "").replaceAll("&", " and ");
    const spaced = (normalized.match(/[\p{L}\p{N}]+/gu) ?? []).join(" ")
      .replace(/(?<!\S)(\S) (?=\S(?!\S))/gu, "$1").replace(/\bco op/g, "coop");
    const expanded = spaced.split(" ").flatMap((word) => (expansions.get(word) ?? word).split(" "));
    tokenCache.set(text, expanded.filter((word) => word && !SEARCH.ignored.includes(word)));
  }
  return tokenCache.get(text);
}

const tokenize = (text) => tokenizeWithAnd(text).filter((word) => word !== "and");
const normalize = (text) => tokenize(text).join("");
const getDistinctiveWords = (text) => tokenize(text).filter((word) => !SEARCH.generic.includes(word));

// Whether at most `maxEdits` deletions, insertions, substitutions or transpositions turn `a` into `b`.
function isWithinEditDistance(maxEdits, a, b) {
  if (a === b || !maxEdits || Math.abs(a.length - b.length) > maxEdits) return a === b;
  if (a[0] === b[0]) return isWithinEditDistance(maxEdits, a.slice(1), b.slice(1));
  const transposition = a[0] === b[1] && a[1] === b[0] ? [[2, 2]] : [];
  return [[1, 0], [0, 1], [1, 1], ...transposition].some(([i, j]) => isWithinEditDistance(maxEdits - 1, a.slice(i), b.slice(j)));
}

const isSimilar = (query, name) => isWithinEditDistance(Math.min(Math.floor(query.length / 4), 2), query, name);

const isPrefixMatch = (text, name) => tokenize(text).every((prefix) => tokenize(name).some((word) => word.startsWith(prefix)));

function isLeadingMatch(text, name) {
  const first = getDistinctiveWords(name).find((word) => !/^\d+$/.test(word)) ?? "";
  return isPrefixMatch(text, name) && tokenize(text).some((word) => word === first || (word.length >= 4 && first.startsWith(word)));
}

function matchesWithAnd(text, { names }) {
  const queryWords = tokenizeWithAnd(text);
  return queryWords.includes("and") && names.some((name) => tokenizeWithAnd(name).join() === queryWords.join());
}

const matchesExactly = (text, { names }) => names.some((name) => normalize(name) === normalize(text));

function servesCounty(text, { counties }) {
  const county = tokenize(text).at(-1) === "city" ? normalize(text) : tokenize(text).slice(0, -1).join("");
  return SEARCH.countyWords.includes(tokenize(text).at(-1)) && counties.some((name) => normalize(name) === county);
}

const matchesWords = (text, { names }) => names.some((name) => tokenize(text).every((word) => tokenize(name).includes(word)));

const matchesPrefixes = (text, { names }) => names.some((name) => isPrefixMatch(text, name));

const matchesWithTypo = (text, { names }) =>
  normalize(text).length >= 8 && names.some((name) => isWithinEditDistance(1, normalize(text), normalize(name)));

function matchesLoosely(text, { names }) {
  const nameWords = names.flatMap(tokenize);
  const queryWords = getDistinctiveWords(text).length ? getDistinctiveWords(text) : tokenize(text);
  return (
    normalize(text) === tokenize(names[0]).map((word) => word[0]).join("") ||
    names.some((name) => isSimilar(normalize(text), normalize(name))) ||
    queryWords.every((word) => nameWords.some((other) => other.startsWith(word) || isSimilar(word, other)))
  );
}

const RULES = [
  [matchesWithAnd, "sure"], [matchesExactly, "sure"], [servesCounty, "county"], [matchesWords, "sure"],
  [matchesPrefixes, "sure"], [matchesWithTypo, "sure"], [matchesLoosely, "weak"],
];

function classifyMatches(matches, kind) {
  if (kind !== "sure") return { kind, matches };
  if (new Set(matches.map((entry) => entry.id)).size !== 1) return { kind: "weak", matches };
  const scored = matches.filter((entry) => entry.hasScorecard);
  return { kind, matches: scored.length ? scored : matches };
}

function splitStateSuffix(query) {
  const spellings = Object.entries(SEARCH.states).flatMap(([code, name]) => [[code, code], [name, code]]);
  const codes = new Map(spellings.map(([text, code]) => [text.toLowerCase(), code]));
  const groups = query.trim().match(new RegExp(`^(.+?)[\\s,(-]+(${[...codes.keys()].join("|")})\\W*$`, "i"));
  if (!groups || (groups[2].toLowerCase() === "co" && (groups[2] !== "CO" || query === query.toUpperCase()))) return null;
  return [codes.get(groups[2].toLowerCase()), groups[1]];
}

function matchQuery(entries, query) {
  const byId = query.trim().toUpperCase().match(/^0*([0-9]+)(?:[\s,-]+([A-Z]{2}))?$/);
  if (byId) return classifyMatches(entries.filter(({ id, state }) => id === byId[1] && state === (byId[2] ?? state)), "sure");
  const interpretations = [[entries, query]];
  const suffix = splitStateSuffix(query);
  if (suffix) interpretations.unshift([entries.filter(({ state }) => state === suffix[0]), suffix[1]]);
  for (const [rule, kind] of RULES) {
    for (const [candidates, text] of interpretations) {
      const matches = tokenize(text).length ? candidates.filter((entry) => rule(text, entry)) : [];
      if (!matches.length) continue;
      const isWeak = [matchesWords, matchesPrefixes].includes(rule) && !matches[0].names.some((name) => isLeadingMatch(text, name));
      return classifyMatches(matches, isWeak ? "weak" : kind);
    }
  }
  return { kind: "weak", matches: [] };
}
