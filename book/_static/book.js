// What the style sheets cannot do alone: wide tables and formulas, sliders under a finger,
// printing, and downloads.
"use strict";

const book = {
  all: (selector, within = document) => [...within.querySelectorAll(selector)],

  // Offer `text` as a file. Each notebook has a script that calls this.
  save(name, text) {
    const href = URL.createObjectURL(new Blob([text], { type: "application/x-ipynb+json" }));
    Object.assign(document.createElement("a"), { href, download: name }).click();
  },

  // Below this share of its size, a table on a screen scrolls and does not shrink.
  leastZoom: 0.8,
  phoneWidth: 600, // as in book.css

  // Make a wide table fit: first by wrapping its cells, then by shrinking it. Where that fails,
  // say that it scrolls, and pin the cells that label its rows.
  fitTable(table) {
    const frame = table.parentElement;
    const cells = book.all("th, td", table);
    cells.forEach((cell) => cell.classList.remove("pinned"));
    table.style.zoom = "";
    table.classList.remove("tight");
    const overflows = () => table.offsetWidth > frame.clientWidth + 1;
    const phone = innerWidth <= book.phoneWidth && !book.printing.matches;
    if (overflows() && !phone) table.classList.add("tight");
    const share = frame.clientWidth / table.offsetWidth;
    const shrinks = overflows() && (book.printing.matches || (!phone && share >= book.leastZoom));
    const wide = overflows() && !shrinks;
    if (shrinks) table.style.zoom = 0.99 * share;
    frame.previousElementSibling.hidden = !wide;
    frame.tabIndex = wide ? 0 : -1;
    const row = table.tBodies[0]?.rows[0];
    if (!wide || !row) return;
    const last = book.all("th", row).pop() ?? row.cells[0];
    const edge = last.offsetLeft + last.offsetWidth + 1;
    const labels = cells.filter((cell) => cell.offsetLeft + cell.offsetWidth <= edge);
    const lefts = labels.map((cell) => cell.offsetLeft);
    labels.forEach((cell, i) => {
      cell.style.left = `${lefts[i]}px`;
      cell.classList.add("pinned");
    });
  },

  // Formulas are broken to fit a phone. One that just misses is set a little smaller.
  fitFormulas() {
    const formulas = book.all("article .math");
    formulas.forEach((formula) => (formula.style.fontSize = ""));
    const sizes = formulas.map((formula) => [formula, formula.clientWidth, formula.scrollWidth]);
    for (const [formula, room, need] of sizes) {
      if (need <= room + 2) continue;
      formula.style.fontSize = `${Math.max(80, (97 * room) / need)}%`;
      if (room < 0.82 * need) formula.style.overflowX = "auto";
    }
  },

  frameTable(table) {
    const hint = Object.assign(document.createElement("p"), { className: "scroll-hint" });
    const frame = Object.assign(document.createElement("div"), { className: "table-frame" });
    hint.textContent = "This table scrolls sideways →";
    hint.hidden = true;
    table.before(hint, frame);
    frame.append(table);
    for (const cell of book.all(".dataframe tbody :is(th, td)", table)) {
      cell.classList.toggle("short", cell.textContent.length <= (cell.tagName === "TH" ? 15 : 26));
    }
    for (const word of book.all("code .pre", table)) {
      const parts = word.textContent.split(/(?<=[a-z][._/])(?=[a-z])/i);
      word.replaceChildren(...parts.flatMap((part) => [document.createElement("wbr"), part]).slice(1));
    }
  },

  // A browser moves a slider as soon as a finger lands on it, even if the finger is there to
  // scroll. So `surface` takes the pointer in its place, and waits for a tap or a sideways drag.
  steer(input, surface) {
    const slack = 8; // pixels that a finger may wander before it means anything
    let start = null;
    let dragging = false;
    const moveTo = ({ clientX }) => {
      const { left, width } = surface.getBoundingClientRect();
      input.value = Math.round(((clientX - left) / width) * input.max);
      input.dispatchEvent(new Event("input", { bubbles: true }));
    };
    surface.classList.add("steered");
    surface.addEventListener("pointerdown", (event) => {
      if (event.button !== 0) return;
      start = event;
      dragging = event.pointerType === "mouse";
      surface.setPointerCapture(event.pointerId);
      if (dragging) moveTo(event);
    });
    surface.addEventListener("pointermove", (event) => {
      if (!start) return;
      const across = Math.abs(event.clientX - start.clientX);
      const down = Math.abs(event.clientY - start.clientY);
      dragging ||= across > slack && across > down;
      if (dragging) moveTo(event);
    });
    surface.addEventListener("lostpointercapture", () => (start = null));
    surface.addEventListener("click", (event) => {
      if (event.target !== surface) return; // a label passes its clicks on to the input
      moveTo(event);
      input.focus({ preventScroll: true });
    });
  },

  steerChapterSlider(input) {
    const surface = document.createElement("span");
    input.before(surface);
    surface.append(input);
    book.steer(input, surface);
  },

  // `numbers` holds the printed page of each id.
  citePages(numbers) {
    for (const link of book.all("a.cites-page")) {
      link.dataset.page = numbers[link.getAttribute("href").slice(1)];
    }
  },

  printing: matchMedia("print"),
  undoPrint: null,

  // Fit the page to the screen, or to paper, which is white and on which nothing unfolds.
  fit(paper = book.printing.matches) {
    if (paper && !book.undoPrint) {
      const root = document.documentElement;
      const [theme, closed] = [root.dataset.theme, book.all("details.solution:not([open])")];
      root.dataset.theme = "light";
      closed.forEach((details) => (details.open = true));
      book.undoPrint = () => {
        root.dataset.theme = theme;
        closed.forEach((details) => (details.open = false));
      };
    } else if (!paper && book.undoPrint) {
      book.undoPrint();
      book.undoPrint = null;
    }
    book.fitFormulas();
    book.all(".table-frame > table").forEach(book.fitTable);
  },

  fitSoon() {
    cancelAnimationFrame(book.pending);
    book.pending = requestAnimationFrame(() => book.fit());
  },

  download(event) {
    if (location.protocol !== "file:") return;
    event.preventDefault();
    const src = `${event.currentTarget.href}.js`;
    document.head.append(Object.assign(document.createElement("script"), { src }));
  },
};

// A centred formula keeps room for its number on both sides, which a phone cannot spare.
if (window.MathJax && innerWidth < book.phoneWidth) MathJax.chtml.displayAlign = "left";

book.ready = new Promise((resolve) => addEventListener("load", resolve)).then(async () => {
  await window.MathJax?.startup?.promise;
  document.body.offsetWidth; // lay the formulas out, which asks for their fonts
  await document.fonts.ready;
  book.fit();
  // The formulas have moved whatever the address points at.
  if (performance.getEntriesByType("navigation")[0]?.type === "navigate" && !book.scrolled) {
    document.querySelector(":target")?.scrollIntoView({ behavior: "instant" });
  }
});

document.addEventListener("DOMContentLoaded", () => {
  book.all(".companion-slider input").forEach(book.steerChapterSlider);
  book.all("article table").forEach(book.frameTable);
  book.all("a[download$='.ipynb']").forEach((a) => a.addEventListener("click", book.download));
});
for (const name of ["wheel", "touchmove", "keydown"]) {
  addEventListener(name, () => (book.scrolled = true), { once: true, passive: true });
}
// The drawers of a phone would go on covering the place that was chosen.
document.addEventListener("click", ({ target }) => target.closest("a")?.closest("dialog")?.close());
document.addEventListener("toggle", book.fitSoon, true);
addEventListener("resize", () => {
  if (book.width !== innerWidth) book.fitSoon();
  book.width = innerWidth;
});
addEventListener("beforeprint", () => book.fit(true));
addEventListener("afterprint", () => book.fit());
book.printing.addEventListener("change", () => book.fit());
