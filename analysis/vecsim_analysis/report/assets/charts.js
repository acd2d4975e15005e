// Draws each chart from the JSON beside it, one at a time, so that the page can be read at once.
"use strict";

async function drawCharts() {
  const axis = { automargin: true, gridcolor: "#eceff2", zerolinecolor: "#c5ccd4", hoverformat: ".4~g" };
  const config = {
    responsive: true,
    displaylogo: false,
    modeBarButtons: [["toImage", "resetScale2d"]],
    toImageButtonOptions: { format: "svg" },
  };
  for (const holder of document.querySelectorAll(".chart")) {
    const { data, layout } = JSON.parse(holder.nextElementSibling.textContent);
    const height = layout.height ?? 340;
    holder.style.height = `${height}px`;
    await new Promise((resume) => setTimeout(resume));
    await Plotly.newPlot(holder, data, {
      font: { family: "system-ui, sans-serif", size: 12, color: "#39434f" },
      margin: { l: 8, r: 12, t: 8, b: 8 },
      showlegend: true,
      legend: { orientation: "h", x: 0, y: 1.01, yanchor: "bottom", traceorder: "normal" },
      hoverlabel: { namelength: -1 },
      dragmode: matchMedia("(pointer: coarse)").matches ? false : "zoom", // a finger must scroll the page
      ...layout,
      height,
      xaxis: { ...axis, ...layout.xaxis },
      yaxis: { ...axis, ...layout.yaxis },
    }, config);
  }
  document.body.dataset.drawn = "all";
}

addEventListener("DOMContentLoaded", drawCharts);
