// Selects among views that Python has already drawn, and hands figures to Plotly when they show.
const all = (root, selector) => [...root.querySelectorAll(selector)];

function select(panel) {
  const inputs = all(panel, ".controls input, .controls select");
  const stops = JSON.parse(panel.dataset.stops);
  all(panel, "output").forEach((output, i) => { output.value = inputs[i].ariaValueText = stops[inputs[i].value]; });
  const key = inputs.map((input) => Number(input.value)).sort((a, b) => a - b).join("-");
  for (const view of all(panel, ".view")) view.hidden = view.dataset.key !== key;
  const packed = panel.querySelector(".view:not([hidden]) > script");
  if (packed) packed.outerHTML = packed.textContent; // from our own templates, which escape every text
}

function setPair(source, temperatures) {
  const panel = source.querySelector("[data-control=pair]");
  if (!panel) return;
  const stops = JSON.parse(panel.dataset.stops);
  all(panel, "input").forEach((input, i) => {
    const gaps = stops.map((stop) => Math.abs(stop - temperatures[i]));
    input.value = gaps.indexOf(Math.min(...gaps));
  });
  select(panel);
}

async function draw(plot) {
  const source = plot.querySelector("script");
  if (!source) return;
  if (!window.Plotly) (0, eval)(document.getElementById("plotly").textContent);
  const { data, layout } = JSON.parse(source.textContent);
  source.remove();
  await Plotly.newPlot(plot, data, layout, { displayModeBar: false, responsive: true, scrollZoom: false });
  if (plot.closest("[data-sets-pair]")) {
    plot.on("plotly_click", ({ points: [point] }) => setPair(plot.closest(".grid"), [point.x, point.y]));
  }
}

// A task for each chart, so that input is handled between them. A dragged slider skips the views that it passed.
const figures = new IntersectionObserver(
  (entries) => entries.forEach(({ isIntersecting, target }) => isIntersecting && setTimeout(() => target.offsetParent && draw(target))),
  { rootMargin: "400px" },
);
const watchFigures = (root) => all(root, ".plot").forEach((plot) => figures.observe(plot));

async function unpack(part) {
  const bytes = Uint8Array.from(atob(part.dataset.packed), (character) => character.charCodeAt(0));
  delete part.dataset.packed;
  part.innerHTML = await new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"))).text();
  watchFigures(part);
}

document.addEventListener("input", ({ target }) => {
  if (target.id === "source") {
    for (const part of all(document, "[data-source]")) {
      part.hidden = Number(part.dataset.source) !== target.selectedIndex;
      if (!part.hidden && part.dataset.packed) unpack(part);
    }
  } else if (target.closest(".panel")) {
    select(target.closest(".panel"));
  }
});

document.addEventListener("click", async ({ target }) => {
  if (target.matches("nav a")) document.querySelector(target.hash).open = true;
  const format = target.dataset.export;
  if (!format) return;
  const panel = target.closest(".panel");
  const filename = panel.querySelector("h3").textContent;
  for (const tree of all(panel, ".view:not([hidden]) .tree svg")) {
    const href = `data:image/svg+xml,${encodeURIComponent(new XMLSerializer().serializeToString(tree))}`;
    Object.assign(document.createElement("a"), { href, download: `${filename}.svg` }).click();
  }
  for (const plot of all(panel, ".view:not([hidden]) .plot")) {
    await draw(plot);
    await Plotly.downloadImage(plot, { format, filename, width: 480, height: plot.layout.height + 70, scale: format === "png" ? 4 : 1 });
  }
});

addEventListener("beforeprint", () => all(document, ".plot").filter((plot) => plot.checkVisibility()).forEach(draw));
