// Sphinx's search ignores numbers, and ranks the API above the text. This puts the item that was
// asked for first, and says so when there is none. companion_search.py lists the items.
"use strict";

const finder = {
  spelledOut: new Map(Object.entries({
    alg: "algorithm", ch: "chapter", conj: "conjecture", cor: "corollary", def: "definition",
    eq: "equation", eqn: "equation", eqs: "equation", fig: "figure", prop: "proposition",
    sec: "section", sect: "section", "§": "section", thm: "theorem", v: "version",
    release: "version",
  })),
  // A reader may ask for these by number, but neither the paper nor the book has any.
  absentKinds: ["theorem", "appendix"],
  // From the best match to the worst.
  ranks: { label: 6, erratum: 5, chapter: 4, inChapterName: 3, inName: 2, inLabel: 1, none: 0 },

  // "Eq. (26)", "eq26" and "Equation 26" are the same words, and so are "0.4" and "0.4.0".
  split(text) {
    const found = text.toLowerCase().match(/\d+(\.\d+)*([a-z]\b)?|\p{L}+|§/gu) ?? [];
    return found.map((word) => finder.spelledOut.get(word) ?? word.replace(/^(\d+\.\d+)\.0$/, "$1"));
  },
  // With a space at each end, so that `includes` matches whole words.
  words: (text) => ` ${finder.split(text).join(" ")} `,

  rank(asked, { label, name, page, anchor }) {
    const { ranks, words } = finder;
    const isChapter = !anchor && !label.startsWith("Section");
    if (/\d/.test(label) && asked.startsWith(words(label))) return ranks.label;
    // An erratum's name starts with its item. One on Eq. 45e is on Eq. 45 too.
    const subjects = [words(name), words(name.replace(/(?<=\d)[a-z]\b/, ""))];
    const isErratum = page === "chapters/errata" && anchor && /\d/.test(asked);
    if (isErratum && subjects.some((subject) => subject.startsWith(asked))) return ranks.erratum;
    if (isChapter && [words(page.split("/").pop()), words(name)].includes(asked)) return ranks.chapter;
    if (words(name).includes(asked)) return isChapter ? ranks.inChapterName : ranks.inName;
    return words(`${label} ${name}`).includes(asked) ? ranks.inLabel : ranks.none;
  },

  // If the query is a kind and a number, and nothing has that label, a sentence that says so.
  lacking(query) {
    const [kind, number] = finder.split(query);
    if (!/^(\d|[a-z]$)/.test(number ?? "")) return null;
    const labels = bookItems.map((item) => finder.split(item.label)).filter((l) => l[0] === kind);
    const name = kind[0].toUpperCase() + kind.slice(1);
    if (finder.absentKinds.includes(kind)) {
      return `The paper has no ${name} ${number.toUpperCase()}, nor any other ${kind}.`;
    }
    const whole = labels.map((label) => Number(label[1])).filter(Number.isInteger);
    if (!/^\d/.test(number) || !whole.length || labels.some((label) => label[1] === number)) return null;
    const whose = ["chapter", "exercise", "problem"].includes(kind) ? "Our" : "The paper’s";
    return `There is no ${name} ${number}. ${whose} ${kind}s run from 1 to ${Math.max(...whole)}.`;
  },

  // A result as Sphinx takes it: [page, title, anchor, description, score].
  result(item, score) {
    const { page } = item;
    const chapter = Search._index.titles[Search._index.docnames.indexOf(page)];
    const title = document.createElement("p");
    title.textContent = [item.label, item.name].filter(Boolean).join(": ");
    const inside = item.anchor || item.label.startsWith("Section");
    return [page, title.innerHTML, item.anchor && `#${item.anchor}`, inside ? `in ${chapter}` : "", score];
  },

  // The results, the best first. `bySphinx` are those of Sphinx's own search, in the same order.
  order(query, bySphinx) {
    const lacking = finder.lacking(query);
    if (lacking) return [["book/map", `${lacking} See the map.`, "", "", 0]];

    const asked = finder.words(query);
    const items = bookItems
      .map((item) => finder.result(item, finder.rank(asked, item)))
      .filter((result) => result[4] > finder.ranks.none)
      .sort((a, b) => b[4] - a[4]);
    const exact = items.filter((result) => result[4] >= finder.ranks.chapter);
    // Sphinx would drop the number of "Lemma 2", and list every page that has the word.
    if (exact[0]?.[4] === finder.ranks.label && finder.split(query).length === 2) return exact;

    if (/^\d[\d.]*$/.test(asked.trim())) {
      const nothing = ["book/map", `Nothing has the number${asked}in the paper. See the map.`, "", "", 0];
      return items.length ? items : [nothing];
    }

    const api = bySphinx.filter((result) => result[3]);
    const text = bySphinx.filter((result) => !result[3]);
    const named = api.filter((result) => `.${result[1]}`.endsWith(`.${query.trim()}`));
    const ordered = [...exact, ...named, ...items, ...text, ...api];
    const places = ordered.map((result) => result[0] + result[2]);
    return ordered.filter((_, i) => places.indexOf(places[i]) === i);
  },
};

document.addEventListener("DOMContentLoaded", () => {
  if (typeof Search === "undefined") return;
  const perform = Search._performSearch;
  // Sphinx lists the best result last.
  Search._performSearch = (query, ...terms) =>
    finder.order(query, perform(query, ...terms).reverse()).reverse();
});
