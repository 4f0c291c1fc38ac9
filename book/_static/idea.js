// The landing picture. tests/site/test_landing.py holds its numbers to companion.RatioBounds.
"use strict";

const idea = {
  cells: 19, // the prevalences 0.05, 0.10, ..., 0.95
  pairs: [[0, 1], [0, 2], [1, 2]],
  classes: [0, 1, 2],

  // lower[j][k] bounds P_k / P_j, if each pair's label is its second class in switches[i] cells.
  lowerBounds(switches) {
    const lower = idea.classes.map(() => [1, 1, 1]);
    idea.pairs.forEach(([j, k], i) => {
      lower[j][k] = switches[i] / (idea.cells + 1 - switches[i]);
      lower[k][j] = (idea.cells - switches[i]) / (switches[i] + 1);
    });
    return lower;
  },

  // The least e for which some p has a p_j - (1 - a) p_k <= e at every price a. It is a linear
  // program in (p_0, p_1, e), small enough to try every corner.
  sureLoss(lower, chi) {
    const p = [[1, 0, 0], [0, 1, 0], [-1, -1, 1]]; // each p_j in terms of p_0, p_1 and 1
    const rows = [[0, 0, -1, 0], ...p.map(([x, y, c]) => [-x, -y, 0, c])]; // row . point <= last
    for (const [j, k] of idea.pairs.flatMap(([j, k]) => [[j, k], [k, j]])) {
      const a = (chi[k] * lower[j][k]) / (chi[j] + chi[k] * lower[j][k]);
      const [x, y, c] = p[j].map((entry, i) => a * entry - (1 - a) * p[k][i]);
      rows.push([x, y, -1, -c]);
    }
    const det = ([a, b, c], [x, y, z]) =>
      a[x] * (b[y] * c[z] - b[z] * c[y]) -
      a[y] * (b[x] * c[z] - b[z] * c[x]) +
      a[z] * (b[x] * c[y] - b[y] * c[x]);
    let least = Infinity;
    rows.forEach((a, i) => rows.slice(0, i).forEach((b, m) => rows.slice(0, m).forEach((c) => {
      const scale = det([a, b, c], [0, 1, 2]);
      if (Math.abs(scale) < 1e-12) return;
      const [x, y, e] = [[3, 1, 2], [0, 3, 2], [0, 1, 3]].map((by) => det([a, b, c], by) / scale);
      if (rows.every((r) => r[0] * x + r[1] * y + r[2] * e <= r[3] + 1e-11)) {
        least = Math.min(least, e);
      }
    })));
    return Math.max(0, least);
  },

  analyse(switches, chi) {
    const lower = idea.lowerBounds(switches);
    const cycles = [lower[0][1] * lower[1][2] * lower[2][0], lower[0][2] * lower[2][1] * lower[1][0]];
    if (Math.max(...cycles) > 1 + 1e-9) {
      return { lower, consistent: false, posteriors: null, loss: idea.sureLoss(lower, chi) };
    }
    const best = (j, k) => Math.max(...idea.classes.map((m) => lower[j][m] * lower[m][k]));
    const share = (j, ratio) => chi[j] / idea.classes.reduce((sum, k) => sum + chi[k] * ratio(k), 0);
    const posteriors = idea.classes.map((j) => [
      share(j, (k) => 1 / best(k, j)),
      share(j, (k) => best(j, k)),
    ]);
    return { lower, consistent: true, posteriors, loss: 0 };
  },

  span(low, high) {
    const shown = (ratio) => ratio.toFixed(ratio < 0.1 ? 3 : 2);
    if (high === Infinity) return low ? `at least ${shown(low)}` : "anything";
    return low ? `${shown(low)} to ${shown(high)}` : `at most ${shown(high)}`;
  },

  draw(box) {
    const set = (name, text) => (box.querySelector(name).textContent = text);
    const inputs = book.all("input", box);
    const chi = box.querySelector("select").value.split(",").map(Number);
    const switches = inputs.map((input) => input.valueAsNumber);
    const { lower, consistent, posteriors, loss } = idea.analyse(switches, chi);
    book.all(".pair", box).forEach((row, i) => {
      const [j, k] = idea.pairs[i];
      const text = idea.span(lower[j][k], 1 / lower[k][j]);
      book.all(".labels span", row).forEach((cell, at) => {
        cell.textContent = cell.className = "ABC"[at < switches[i] ? k : j];
      });
      row.style.setProperty("--at", switches[i] / idea.cells);
      row.querySelector(".interval").textContent = text;
      inputs[i].setAttribute("aria-valuetext", `ratio ${text}`);
    });
    box.dataset.consistent = consistent;
    set(".verdict", consistent ? "Consistent." : "Inconsistent.");
    set(".implied", idea.span(lower[0][1] * lower[1][2], 1 / (lower[1][0] * lower[2][1])));
    set(".agreement", consistent ? "and row 2 allows that" : "but row 2 rules that out");
    set(".loss", loss > 0 && loss < 5e-5 ? "under 0.0001" : loss.toFixed(loss ? 4 : 0));
    book.all(".posterior", box).forEach((row, j) => {
      const [low, high] = posteriors?.[j] ?? [0, 0];
      row.style.setProperty("--low", low);
      row.style.setProperty("--high", high);
      const text = posteriors ? `${low.toFixed(3)} to ${high.toFixed(3)}` : "none exists";
      row.querySelector(".range").textContent = text;
    });
  },

  start(box) {
    const ratio = (j, k) => `<i>P</i><sub>${"ABC"[k]}</sub>/<i>P</i><sub>${"ABC"[j]}</sub>`;
    const rows = idea.pairs.map(([j, k], i) => `
      <div class="pair">
        <div><b>${"ABC"[j]} or ${"ABC"[k]}?</b>
          <span>${ratio(j, k)} is <span class="interval"></span></span></div>
        <div class="strip">
          <div class="labels" aria-hidden="true">${"<span></span>".repeat(idea.cells)}</div>
          <input type="range" min="0" max="${idea.cells}" value="${[7, 11, 13][i]}"
            autocomplete="off" aria-label="Switch point of ${"ABC"[j]} against ${"ABC"[k]}">
          <div class="handle"></div>
        </div>
      </div>`);
    const posteriors = [..."ABC"].map((name) => `
      <div class="posterior"><b>${name}</b>
        <span class="track"><span class="${name}"></span></span><span class="range"></span></div>`);
    box.innerHTML = `
      <div class="invitation">Drag a switch point, or focus it and use the arrow keys.</div>
      ${rows.join("")}
      <div class="axis"><span>0.05</span><span>prevalence of the pair’s first class</span>
        <span>0.95</span></div>
      <div class="finding" aria-live="polite"><b class="verdict"></b> Rows 1 and 3 imply that
        ${ratio(0, 2)} is <span class="implied"></span>, <span class="agreement"></span>.</div>
      <label>Probability of each class where
        <select autocomplete="off">
          <option value="${[1 / 3, 1 / 3, 1 / 3]}">all are equally common</option>
          <option value="0.9,0.05,0.05">90% are A, 5% B, 5% C</option>
          <option value="0.49,0.49,0.02">49% are A, 49% B, 2% C</option>
        </select></label>
      ${posteriors.join("")}
      <div class="bet"><b>Sure loss: <span class="loss"></span></b> for each unit bet</div>`;
    book.all(".strip", box).forEach((strip) => book.steer(strip.querySelector("input"), strip));
    box.addEventListener("input", () => idea.draw(box));
    idea.draw(box);
  },
};

document.addEventListener("DOMContentLoaded", () => book.all(".idea").forEach(idea.start));
