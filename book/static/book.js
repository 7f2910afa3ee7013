// Turns each static chart into one that can be explored. The page is whole without this.
const staticFolder = new URL(".", document.currentScript.src);

addEventListener("DOMContentLoaded", () => {
  const charts = document.querySelectorAll(".edsf-chart");
  if (!charts.length) return;
  const vega = Object.assign(document.createElement("script"), { type: "module", src: new URL("vega.js", staticFolder) });
  vega.onload = () =>
    charts.forEach(async (chart) => {
      await vegaEmbed(chart, JSON.parse(chart.dataset.spec), { actions: false, renderer: "svg" });
      chart.previousElementSibling.hidden = true;
    });
  document.head.append(vega);
});
