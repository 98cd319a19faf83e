// Small helpers. Names come from users' files, so they reach the page only as text.
export const $ = (id) => document.getElementById(id);
// A float32 has about seven digits, and may be far below 1.
export const grouped = (number, digits = 7) =>
  Number.isInteger(number) ? number.toLocaleString("en-US") : String(+number.toPrecision(digits));
export const percent = (share) => `${(100 * share).toLocaleString("en-US", { maximumSignificantDigits: share < 0.1 ? 2 : 3 })}%`;

export function make(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

export function fillSelect(select, options, chosen) {
  select.replaceChildren(...options.map(([value, text]) => make("option", { value }, text)));
  select.value = chosen;
  select.hidden = options.length === 0;
}

export const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

// A cleared context in CSS pixels.
export function surface(canvas) {
  const { clientWidth: width, clientHeight: height } = canvas;
  canvas.width = Math.round(width * devicePixelRatio);
  canvas.height = Math.round(height * devicePixelRatio);
  const pen = canvas.getContext("2d");
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.font = "11px system-ui, sans-serif";
  pen.textBaseline = "middle";
  pen.imageSmoothingEnabled = false;
  return { pen, width, height };
}

export function label(pen, text, x, y, align = "left", color = "#8b97ab") {
  pen.fillStyle = color;
  pen.textAlign = align;
  pen.fillText(text, x, y);
}

let pointed = null;

// Shows what `describe(x, y)` says of the place under the pointer.
export function addTip(element, describe) {
  for (const type of ["pointermove", "pointerleave"]) {
    element.addEventListener(type, ({ offsetX, offsetY, clientX, clientY }) => {
      pointed = type === "pointermove" ? { describe: () => describe(offsetX, offsetY), clientX, clientY } : null;
      refreshTip();
    });
  }
}

export function refreshTip() {
  const tip = $("tip");
  tip.textContent = pointed?.describe() ?? "";
  tip.hidden = !tip.textContent;
  if (tip.hidden) return;
  tip.style.left = `${Math.min(pointed.clientX + 14, innerWidth - tip.offsetWidth - 6)}px`;
  tip.style.top = `${Math.min(pointed.clientY + 14, innerHeight - tip.offsetHeight - 6)}px`;
}

// Round numbers in low..high, about `count` of them. They are whole unless `isReal`.
export function ticks(low, high, count, isReal = false) {
  if (isReal && low === high) return [low];
  const rough = Math.max(isReal ? 0 : 1, (high - low) / count);
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find((factor) => factor * power >= rough);
  const found = [];
  for (let i = Math.ceil(low / step); i * step <= high; i++) found.push(i * step + 0);
  return found;
}
