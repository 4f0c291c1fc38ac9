// What a reader could not read on the open page, as a list of sentences.
(medium) => {
  const all = (selector, within = document.querySelector("article")) =>
    [...within.querySelectorAll(selector)].filter((node) => node.checkVisibility());
  const faults = [];
  const note = (what, node) => faults.push(`${what}: ${node.textContent.trim().slice(0, 70)}`);
  const cut = (node) => node.scrollWidth > node.clientWidth + 2;
  const edge = document.querySelector("article").getBoundingClientRect().right + 2;

  if (cut(document.documentElement)) faults.push("the page scrolls sideways");
  for (const formula of all(".math")) {
    if (!formula.querySelector("mjx-container")) note("not typeset", formula);
    // An unknown macro is not an error to MathJax: it comes out red.
    if (formula.querySelector("mjx-merror, [style*='color: red']")) note("bad TeX", formula);
    if (cut(formula)) note(`formula cut by ${formula.scrollWidth - formula.clientWidth} px`, formula);
  }
  for (const text of all("p")) {
    if (/\$|\*\*/.test([...text.childNodes].map((n) => n.nodeValue).join(""))) note("markup", text);
  }
  for (const image of all("img")) {
    if (!image.naturalWidth || !image.alt.includes(" ")) faults.push(`no alt text: ${image.alt}`);
    // Figures are drawn at 150 pixels an inch, with no text under 10 points.
    const size = (10 / 72) * (150 / image.naturalWidth) * image.width;
    if (image.src.endsWith(".png") && size < 7.5) faults.push(`figure too wide: ${image.alt}`);
  }
  for (const heading of all("table.dataframe th")) {
    if (/[a-z]_[a-z]|\b(inf|nan)\b/i.test(heading.textContent)) note("raw name", heading);
  }
  if (medium !== "phone") {
    for (const code of all("pre")) {
      if (cut(code) || code.getBoundingClientRect().right > edge) note("code cut", code);
    }
  }
  for (const table of all("table")) {
    const frame = table.parentElement;
    if (medium === "print") {
      if (table.getBoundingClientRect().right > edge) note("table cut", table);
      if (table.style.zoom && table.style.zoom < 0.7) note("table tiny", table);
    } else if (cut(frame) && medium === "desk") {
      note("table cut", table);
    } else if (cut(frame)) {
      const label = table.tBodies[0].rows[0].cells[0];
      const before = label.getBoundingClientRect().left;
      frame.scrollLeft = frame.scrollWidth;
      if (Math.abs(label.getBoundingClientRect().left - before) > 2) note("labels lost", table);
      if (!frame.previousElementSibling.checkVisibility()) note("no hint to scroll", table);
      const pinned = Math.max(...all(".pinned", table).map((c) => c.getBoundingClientRect().right));
      if (frame.getBoundingClientRect().right - pinned < 90) note("labels fill the screen", table);
    }
  }
  // A link to a figure or table must bring it into sight, below the bar at the top of the window.
  for (const caption of medium === "print" ? [] : all(".box-caption")) {
    const before = caption.previousElementSibling;
    const subject = all("img, table, iframe", before)[0] ?? all(".cell_output", before)[0];
    const anchor = all("[id^=figure-], [id^=table-]", before)[0] ?? caption;
    anchor.scrollIntoView({ behavior: "instant" });
    const { top, height } = subject?.getBoundingClientRect() ?? {};
    const inSight = top >= 40 && top + Math.min(height, 300) <= innerHeight;
    if (!inSight) note("out of sight from its link", caption);
  }
  if (medium === "print") {
    all("summary, input[type=range]:not(.idea *), .take-with-you").forEach((n) => note("dead", n));
    for (const text of all("p, pre span, td")) {
      const [r, g, b] = getComputedStyle(text).color.match(/[\d.]+/g).map(Number);
      if (0.3 * r + 0.59 * g + 0.11 * b > 160) note("pale", text);
    }
    if (document.querySelector("details.solution:not([open])")) faults.push("a solution is left out");
  }
  return [...new Set(faults)];
}
