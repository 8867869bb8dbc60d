// Draws an engine's charts from the JSON in its page. No text that a user wrote reaches the chart library.
const data = JSON.parse(document.getElementById("data").textContent);
const INK = "#0f5490", GREY = "#8794a0", RED = "#b3261e", AMBER = "#d9730d", BAND = "rgba(111,184,148,.25)";
const PALETTE = [INK, AMBER, "#1d8a5a", RED, "#7a52b3", "#0e9aa7", "#8a6d3b", "#d4589a", "#5a6875", "#9aa81c", "#6fa3cc", "#17232e"];
const DASHES = ["solid", "dash", "dot"];
const BY_TOUCH = matchMedia("(pointer: coarse)").matches; // a finger scrolls the page, and buttons zoom
const CONFIG = { displayModeBar: false, showTips: false, showAxisDragHandles: false, doubleClick: false };
const PRINTED_WIDTH = 660; // pixels, inside a card on A4
const last = (values) => values[values.length - 1];
const shifted = (day, days) => new Date(Date.parse(day) + days * 864e5).toISOString().slice(0, 10);
const firstDay = [shifted(data.day, -7), ...data.hours.map((line) => line.day[0])].sort()[0];
const wholeSpan = [shifted(firstDay, -1), shifted(data.day, 1)];
const timeCharts = new Map(); // each with the span to which it returns
let span = null;

function calendar(first, end) {
  const days = [];
  for (let day = first; day <= end; day = shifted(day, 1)) days.push(day);
  return days;
}

// A value for every day, so that a line breaks where one was not judged.
function daily(days, values, x = calendar(days[0], last(days))) {
  const byDay = new Map(days.map((day, index) => [day, values[index]]));
  return { x, y: x.map((day) => byDay.get(day) ?? null) };
}

function line(days, values, name, style = {}, more = {}) {
  const { x, y } = daily(days, values);
  const size = y.map((_, index) => (y[index - 1] == null && y[index + 1] == null ? 6 : 0)); // a lone day draws no line
  return { x, y, name, mode: "lines+markers", line: { width: 2, ...style }, marker: { size, opacity: 1, line: { width: 0 } }, ...more };
}

function draw(target, traces, yaxis, more = {}) {
  const element = typeof target === "string" ? document.getElementById(target) : target;
  if (!element) return;
  Plotly.react(element, traces, {
    margin: { l: 52, r: 12, t: 28, b: 32 },
    font: { family: getComputedStyle(document.body).fontFamily, size: 12.5, color: "#5a6875" },
    colorway: PALETTE,
    dragmode: BY_TOUCH ? false : "zoom",
    hovermode: "x unified",
    hoverlabel: { namelength: -1 },
    legend: { orientation: "h", x: 0, y: 1, yanchor: "bottom", traceorder: "normal" },
    yaxis: { gridcolor: "#edf0f3", zerolinecolor: "#c9d1d8", automargin: true, fixedrange: true, ...yaxis },
    ...more,
  }, CONFIG);
  return element;
}

function drawInTime(target, traces, yaxis, more = {}, whole = wholeSpan) {
  const xaxis = { type: "date", range: [...(span ?? whole)], tickformat: "%-d %b", hoverformat: "%-d %b %Y", tickangle: 0, nticks: Math.max(4, Math.min(9, innerWidth / 130)) | 0, showgrid: false, ...more.xaxis };
  const element = draw(target, traces, yaxis, { ...more, xaxis });
  if (!element || timeCharts.has(element)) return;
  timeCharts.set(element, whole);
  element.on("plotly_relayout", (change) => "xaxis.range[0]" in change && zoom([change["xaxis.range[0]"], change["xaxis.range[1]"]]));
  element.on("plotly_doubleclick", () => zoom(null));
}

function zoom(to) {
  span = to;
  for (const [element, whole] of timeCharts) Plotly.relayout(element, { "xaxis.range": [...(span ?? whole)] });
}

// Events are marks along the top, whose words show on pointing, so that no two overprint.
function withEvents(traces, more = {}) {
  const days = Object.keys(data.events);
  const marks = {
    x: days, y: days.map(() => 0.97), yaxis: "y3", name: "Events", mode: "markers", marker: { symbol: "triangle-down", size: 9, color: "#7a52b3" },
    text: days.map((day) => data.events[day].join("<br>")), hovertemplate: "%{text}<extra></extra>",
  };
  return [days.length ? [...traces, marks] : traces, { ...more, yaxis3: { overlaying: "y", range: [0, 1], visible: false, fixedrange: true } }];
}

function drawEvidence(chart) {
  const whole = chart.days.filter((_, index) => !chart.is_short[index]);
  const values = chart.values.filter((_, index) => !chart.is_short[index]);
  const level = (y, name, style) => ({ x: chart.span, y: [y, y], name, mode: "lines", line: style, hoverinfo: "skip" });
  const traces = whole.length ? [line(whole, values, "Measured", { color: INK })] : [];
  traces.push({
    x: chart.days.filter((_, index) => chart.is_short[index]), y: chart.values.filter((_, index) => chart.is_short[index]),
    name: "Short day", mode: "markers", marker: { color: INK, symbol: "circle-open", size: 6 }, showlegend: false,
  });
  if (chart.expected !== null) traces.push(level(chart.expected, "Expected", { color: GREY, dash: "dot" }));
  if (chart.limit !== null) traces.push(level(chart.limit, chart.limit_words, { color: RED, width: 1.5, dash: "dash" }));
  if (chart.forecast) {
    const [soonest, likely, latest] = chart.forecast, from = last(chart.days), now = last(chart.values), ahead = { mode: "lines", hoverinfo: "skip" };
    traces.push(
      { ...ahead, x: [from, soonest, latest], y: [now, chart.limit, chart.limit], fill: "toself", fillcolor: "rgba(217,115,13,.18)", line: { width: 0 }, showlegend: false },
      { ...ahead, x: [from, likely], y: [now, chart.limit], name: "Forecast", line: { color: AMBER } },
    );
  }
  const cells = chart.set_aside.map((each) => each[1]), most = Math.max(10, ...cells);
  traces.push({
    type: "bar", yaxis: "y2", x: chart.set_aside.map((each) => each[0]), y: cells, width: 7e7, customdata: chart.set_aside.map((each) => each[2]),
    name: "Set aside", marker: { color: GREY }, hovertemplate: "%{y} set aside: %{customdata}<extra></extra>", showlegend: false,
  });
  const [all, more] = withEvents(traces, {
    xaxis: { anchor: "y2" }, showlegend: true,
    yaxis2: { domain: [0, 0.14], range: [0, most], tickvals: [most], title: { text: "Bad" }, gridcolor: "#edf0f3", fixedrange: true },
    shapes: [{
      type: "line", x0: chart.opened_on, x1: chart.opened_on, yref: "paper", y0: 0, y1: 1, line: { color: GREY, width: 1 },
      label: { text: "Opened", textposition: "middle", yanchor: "bottom", font: { size: 12.5 } },
    }],
  });
  const yaxis = { title: { text: chart.unit }, hoverformat: `,.${chart.decimals}f`, domain: [0.2, 1], zeroline: false };
  drawInTime(document.getElementById(chart.anchor).querySelector(".chart"), all, yaxis, more, chart.span);
}

function drawSignal(flags) {
  const { day } = flags, yaxis = { title: { text: flags.unit }, hoverformat: `,.${flags.decimals + (flags.unit === "bar")}f` };
  const [measured, more] = withEvents([line(day, flags.expected, "Expected", { color: GREY, dash: "dot" }), line(day, flags.measured, "Measured", { color: INK })]);
  drawInTime("measured", measured, yaxis, more);
  const [control, layout] = withEvents([
    { type: "bar", x: day, base: flags.limit.map((each) => -each), y: flags.limit.map((each) => 2 * each), width: 864e5, name: "Normal", marker: { color: BAND }, hoverinfo: "skip" },
    { x: day, y: flags.residual, name: "Day's deviation", mode: "markers", marker: { color: GREY, size: 4 } },
    line(day, flags.ewma, "Smoothed", { color: INK }),
  ]);
  drawInTime("control", control, yaxis, layout);
}

function drawTest(flags, load) {
  const box = document.getElementById("tests").appendChild(document.createElement("div"));
  box.appendChild(document.createElement("h3")).textContent = flags.label;
  const share = (values) => values.map((value, index) => (100 * value) / Math.abs(flags.expected[index]));
  const envelope = share(flags.limit).slice(-15).sort((a, b) => a - b)[Math.min(7, flags.limit.length >> 1)];
  const recent = flags.day.map((day) => day > shifted(last(flags.day), -14));
  const across = { xref: "paper", x0: 0, x1: 1, layer: "below" };
  return () => draw(box.appendChild(Object.assign(document.createElement("div"), { className: "chart" })), [{
    x: flags.day.map((day) => load.get(day)), y: share(flags.residual), text: flags.day, mode: "markers",
    marker: { color: recent.map((is) => (is ? INK : "#b4bec7")), size: recent.map((is) => (is ? 8 : 5)) },
    hovertemplate: "%{text}: %{y:+.1f}% at %{x:.0f}% load<extra></extra>",
  }], { ticksuffix: "%" }, {
    hovermode: "closest", dragmode: false, margin: { l: 44, r: 8, t: 8, b: 40 },
    xaxis: { title: { text: "Load" }, ticksuffix: "%", range: [5, 105], showgrid: false, fixedrange: true },
    shapes: [
      { ...across, type: "rect", y0: -envelope, y1: envelope, fillcolor: BAND, line: { width: 0 } },
      { ...across, type: "line", y0: 100 * flags.actAt, y1: 100 * flags.actAt, line: { color: RED, width: 1, dash: "dash" } },
    ],
  });
}

// One row a cylinder, which needs no colour for each.
function drawByCylinder(id, cylinders, name, scale, format) {
  if (!cylinders.length) return;
  const days = calendar(firstDay, data.day);
  document.getElementById(id).style.height = `${Math.max(150, 70 + 22 * cylinders.length)}px`;
  drawInTime(id, [{
    type: "heatmap", x: days, y: cylinders.map((each) => `Cyl ${each.cylinder}`), z: cylinders.map((each) => daily(each.day, each[name], days).y),
    ygap: 2, hoverongaps: false, ...scale, colorbar: { ticksuffix: format.suffix, thickness: 10, outlinewidth: 0 },
    hovertemplate: `%{y}, %{x}: %{z:${format.digits}}${format.suffix}<extra></extra>`,
  }], { autorange: "reversed", showgrid: false, dtick: 1 }, { hovermode: "closest", margin: { l: 52, r: 12, t: 10, b: 32 } });
}

function drawBaseline({ day, measured, expected, held, unit, decimals }) {
  const excluded = { x: day.filter((_, index) => held[index]), y: measured.filter((_, index) => held[index]) };
  const [traces, more] = withEvents([
    line(day, expected, "Expected from earlier days", { color: GREY, dash: "dot" }),
    line(day, measured, "Measured", { color: INK }),
    { ...excluded, name: "Not learnt", mode: "markers", marker: { color: RED, symbol: "x", size: 7 }, hoverinfo: "name" },
  ]);
  drawInTime("baseline", traces, { title: { text: unit }, hoverformat: `,.${decimals + (unit === "bar")}f` }, more);
}

// Fills the list `id` with the lines' labels, and draws the one that is chosen.
function addSignalChoice(id, lines, drawLine) {
  const signals = [...lines].sort((a, b) => (a.cylinder ?? 0) - (b.cylinder ?? 0));
  const select = document.getElementById(id), [signal, cylinder] = data.first ?? ["exhaust_temp_mean_c", null];
  for (const each of signals) select.add(new Option(each.label, "", false, each.signal === signal && each.cylinder === cylinder));
  const show = () => drawLine(signals[select.selectedIndex]);
  select.onchange = show;
  // After Back, a browser may put the list back as it was, with no event.
  addEventListener("pageshow", show);
  show();
}

data.evidence.forEach(drawEvidence);
if (data.baseline.length) addSignalChoice("baseline-signal", data.baseline, drawBaseline);
if (data.flags.length) {
  addSignalChoice("signal", data.flags, drawSignal);
  const load = new Map(data.hours[0].day.map((day, index) => [day, data.hours[0].load[index]]));
  // All boxes are laid out before any is drawn, so that each chart knows its width.
  data.flags.filter((each) => each.actAt).map((each) => drawTest(each, load)).forEach((paint) => paint());
  const heat = { zmin: -25, zmax: 25, colorscale: [[0, "#1f5fa8"], [0.5, "#e3e7eb"], [1, RED]] };
  drawByCylinder("cylinders", data.flags.filter((each) => each.signal === data.heatSignal), "residual", heat, { digits: "+.1f", suffix: " °C" });
}
drawByCylinder("jitter", data.jitter, "ratio", { zmin: 1, zmax: 1.6, colorscale: [[0, "#e3e7eb"], [0.2, "#e3e7eb"], [1, RED]] }, { digits: ".2f", suffix: "×" });
const below = { legend: { orientation: "h", x: 0, y: -0.15, yanchor: "top", traceorder: "normal" }, showlegend: true };
const styleOf = (index) => ({ color: PALETTE[index % PALETTE.length], dash: DASHES[Math.floor(index / PALETTE.length) % DASHES.length] });
drawInTime("faults", data.faults.map((each, index) => line(each.day, each.probability, each.label, styleOf(index))), { range: [-0.03, 1.03], tickformat: ".0%" }, below);
for (const { day, corrected, reference } of data.fuel) {
  drawInTime("fuel", [line(day, reference, "Reference", { color: GREY, dash: "dot" }), line(day, corrected, "Corrected", { color: INK })], { title: { text: "g/kWh" }, hoverformat: ".1f" });
}
const bars = (x, y, name, color) => ({ type: "bar", x, y, name, width: 7e7, marker: { color } });
for (const { day, steady_hours: steady, running_hours: running } of data.hours) {
  const unsteady = running.map((hours, index) => (hours === null ? null : hours - steady[index]));
  const knownSteady = running.map((hours, index) => (hours === null ? null : steady[index]));
  const unknown = { ...bars(day, running.map((hours) => (hours === null ? 24 : null)), "Unknown", "#f3e6c4"), hoverinfo: "name" };
  drawInTime("hours", [bars(day, knownSteady, "Steady", "#6fa3cc"), bars(day, unsteady, "Manoeuvring or settling", "#c9d1d8"), ...(running.includes(null) ? [unknown] : [])],
    { title: { text: "hours" }, range: [0, 24.5], dtick: 6, hoverformat: ".1f" }, { barmode: "stack", ...below });
}
drawInTime("quality", data.problems.map((each) => bars(each.day, each.cells, each.problem.replace("sentinel", "logger's error value").replaceAll("_", " "))),
  { title: { text: "readings" }, hoverformat: ",d" }, { barmode: "stack", ...below });

for (const button of document.querySelectorAll("#spans button")) {
  const days = Number(button.dataset.days);
  button.onclick = () => zoom(days ? [shifted(data.day, -days), wholeSpan[1]] : null);
}

// A chart is drawn at one width, so it is drawn again for another, and for paper.
function fit(widthOf) {
  for (const chart of document.querySelectorAll(".js-plotly-plot")) Plotly.relayout(chart, { width: widthOf(chart), height: chart.clientHeight });
}
const toScreen = () => matchMedia("print").matches || fit((chart) => chart.clientWidth);
onresize = onafterprint = toScreen;
onbeforeprint = () => fit((chart) => (chart.closest(".multiples") ? PRINTED_WIDTH / 2 - 10 : PRINTED_WIDTH));
// The charts have moved it since the browser went there.
document.getElementById(location.hash.slice(1))?.scrollIntoView();
