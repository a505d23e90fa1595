// Sends a form to the local server and shows what it draws. A newer request replaces an older one.
for (const form of all(document, "form")) {
  const target = document.getElementById(form.dataset.ask);
  let pending, timer;

  async function ask() {
    pending?.abort();
    const mine = (pending = new AbortController());
    target.ariaBusy = true;
    try {
      const body = JSON.stringify(Object.fromEntries(new FormData(form)));
      const reply = await fetch(form.dataset.ask, { method: "POST", body, signal: mine.signal, headers: { "X-Treemelt": token } });
      const html = await reply.text();
      all(target, ".js-plotly-plot").forEach((plot) => Plotly.purge(plot));
      target.innerHTML = html; // from our own templates, which escape every text
      watchFigures(target);
    } catch (error) {
      if (mine.signal.aborted) return;
      target.textContent = "The explorer has stopped. Start it again with `treemelt explore`.";
    }
    target.ariaBusy = false;
  }

  form.addEventListener("input", ({ target: input }) => {
    if (input.type !== "range") return;
    input.closest("label").querySelector("output").value = input.value;
    target.ariaBusy = true;
    clearTimeout(timer);
    timer = setTimeout(ask, 200); // a drag costs one request, not one per step
  });
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    if (form.elements.draw) form.elements.draw.value++;
    ask();
  });
  addEventListener("load", ask);
}
