// The page's end of the server: frames come as events, and every request carries the token.
import { $ } from "./dom.js";

// The token leaves the address bar, so that a copied address or a picture of the screen does not give it away.
// A frame has no address bar, and must not use a stored token: any page could have made that frame.
function takeToken() {
  const given = new URLSearchParams(location.hash.slice(1)).get("token");
  if (window.top !== window) return given;
  if (given) sessionStorage.setItem("token", given);
  history.replaceState(null, "", "/");
  return sessionStorage.getItem("token");
}
const token = takeToken() ?? "";
const headers = { Authorization: `Bearer ${token}` };
addEventListener("hashchange", () => location.reload());

let noticeTimer;
export function notify(text) {
  Object.assign($("notice"), { textContent: text, hidden: false });
  clearTimeout(noticeTimer);
  noticeTimer = setTimeout(() => ($("notice").hidden = true), 6000);
}

export async function command(body) {
  try {
    const answer = await fetch("/command", { method: "POST", headers, body: JSON.stringify(body) });
    if (answer.ok) $("notice").hidden = true;
    else notify(await answer.text());
  } catch {
    notify("The inspector does not answer.");
  }
}

// Null if the token is missing, or is that of an earlier inspector on this port.
export async function fetchNetwork() {
  const answer = await fetch("/network", { headers });
  return answer.status === 403 ? null : answer.json();
}

// One stream of frames, for the latest view. Each goes to `onArrival`, but to `onFrame` only if the page has time to draw it.
export class Frames {
  constructor(onArrival, onFrame, onLost) {
    Object.assign(this, { onArrival, onFrame, onLost });
    // A browser has only a few connections to share among its tabs.
    document.addEventListener("visibilitychange", () => (document.hidden ? this.close() : this.open()));
  }

  // `delay` throttles the requests for a new stream while the user pans or zooms.
  watch(view, delay = 0) {
    this.query = new URLSearchParams({ ...view, token }).toString();
    if (delay) this.timer ??= setTimeout(() => this.open(), delay);
    else this.open();
  }

  close() {
    clearTimeout(this.timer);
    this.source?.close();
    this.timer = this.latest = null;
  }

  open() {
    this.close();
    if (this.query === undefined) return;
    this.source = new EventSource(`/events?${this.query}`);
    this.source.onerror = () => {
      this.source.close();
      requestAnimationFrame(() => this.onLost());
    };
    this.source.onmessage = ({ data }) => {
      this.latest = JSON.parse(data);
      this.onArrival(this.latest);
      requestAnimationFrame(() => {
        const frame = this.latest;
        this.latest = null;
        if (frame) this.onFrame(frame);
      });
    };
  }
}
