// What the vendored build of Chart.js leaves on the page.
interface Window {
  Chart: typeof import("chart.js").Chart;
}
