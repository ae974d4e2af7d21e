// Keeps a lesson's page honest: each picture matches its controls, or the page says that it does not.
//
// marimo sends a control's move once, and forgets it if that fails. So we compare the settings that each
// picture states (see View in display.py) with the controls above it, and send those again if they differ.
// server.py defines HEADER, the HTML of the bar and its status line.

const LOOK_EVERY = 100; // ms, as are the next four
const RESEND_AFTER = 1500;
const STUCK_AFTER = 8000;
const PING_EVERY = 2000;
const PING_PATIENCE = 8000;

const MESSAGES = {
  current: "",
  loading: "Simulating… On first use the simulator compiles, which can take half a minute.",
  redrawing: "Redrawing… A faded picture is still that of the earlier settings.",
  stuck: "This page is out of date, and has not been able to catch up.",
  disconnected: "No connection, so this page is out of date. Is “snn-causal teach” still running?",
};

let serverAnswers = true;
let wasConnected = false;
let wasLoaded = false;
let quietSince = performance.now(); // when the page last was current, busy, moved or disconnected
let resentAt = 0;

/** The value that a slider or a group of radio buttons shows. */
function shownValue(control) {
  const face = control.firstElementChild;
  const thumb = face.shadowRoot?.querySelector("[role=slider]");
  if (!thumb) return face.shadowRoot?.querySelector("[role=radio][aria-checked=true]")?.value;
  const position = Number(thumb.getAttribute("aria-valuenow"));
  const steps = JSON.parse(face.dataset.steps);
  return steps?.length ? steps[position] : position;
}

function label(control) {
  return control.firstElementChild.shadowRoot?.querySelector("label")?.textContent;
}

/** Each cell of controls, with the cell after it, which holds their picture once it is drawn. */
function experiments() {
  return [...document.querySelectorAll(".marimo-cell:has(marimo-ui-element)")].map((cell) => ({
    controls: [...cell.querySelectorAll("marimo-ui-element")],
    output: cell.nextElementSibling,
    view: cell.nextElementSibling?.querySelector(".lesson-view"),
  }));
}

function isCurrent({ controls, view }) {
  if (!view) return false;
  const settings = JSON.parse(view.dataset.settings);
  return controls.every((control) => settings[label(control)] === shownValue(control));
}

/** Make marimo send a control's value to the server, as it does after a move. */
function resend(control) {
  const detail = { objectId: control.getAttribute("object-id") };
  document.dispatchEvent(new CustomEvent("marimo-value-ready", { detail }));
}

/** Find the page's state, a key of MESSAGES. Fade what is out of date, and ask for it again. */
function look() {
  const now = performance.now();
  const socket = document.querySelector("#App")?.dataset.connectionState;
  const busy = document.querySelector("[data-testid=loading-indicator]") !== null;
  wasConnected ||= socket === "OPEN";
  const disconnected = !serverAnswers || (wasConnected && socket !== "OPEN");

  const all = experiments();
  const outdated = all.filter((experiment) => !isCurrent(experiment));
  for (const experiment of all) {
    experiment.output?.toggleAttribute("data-outdated", outdated.includes(experiment));
  }
  if (disconnected || busy || !outdated.length) quietSince = now;
  if (serverAnswers && socket === "CLOSED") return "stuck"; // marimo stops trying after about a minute
  if (disconnected) return "disconnected";

  if (now - Math.max(quietSince, resentAt) > RESEND_AFTER) {
    outdated.flatMap(({ controls }) => controls).forEach(resend);
    resentAt = now;
  }
  if (now - quietSince > STUCK_AFTER) return "stuck";
  const drawn = all.length > 0 && all.every(({ view }) => view);
  wasLoaded ||= drawn && !busy;
  if (!drawn || !wasLoaded) return "loading";
  return outdated.length ? "redrawing" : "current";
}

/** A socket can look open long after its network has gone, so ask the server too. */
async function ping() {
  const options = { cache: "no-store", signal: AbortSignal.timeout(PING_PATIENCE) };
  serverAnswers = await fetch("health", options).then((response) => response.ok, () => false);
  setTimeout(ping, PING_EVERY);
}

function start() {
  document.body.insertAdjacentHTML("afterbegin", HEADER);
  const header = document.querySelector("#lesson-header");
  header.querySelector(`a[href="${location.pathname}"]`)?.setAttribute("aria-current", "page");

  function showState() {
    const state = look();
    if (state === header.dataset.state) return; // a screen reader would repeat the message
    header.dataset.state = state;
    header.querySelector("#lesson-status span").textContent = MESSAGES[state];
  }
  showState();
  setInterval(showState, LOOK_EVERY);
  document.addEventListener("marimo-value-input", () => (quietSince = performance.now()));
  ping();
}

// The first change of state comes once the page is parsed, before marimo's own scripts have loaded.
document.addEventListener("readystatechange", start, { once: true });
