"use strict";
// Users' text reaches the page only as text nodes and attribute values.
const one = (selector, within = document) => within.querySelector(selector);
const all = (selector, within = document) => [...within.querySelectorAll(selector)];

function made(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children.flat(3).filter((child) => child || child === 0));
  return element;
}

const button = (text, onclick) => made("button", { type: "button", onclick }, text);

function pressable(element, action) {
  Object.assign(element, { tabIndex: 0, role: "button", onclick: action });
  element.onkeydown = (event) => {
    if (event.key !== "Enter" && event.key !== " ") return;
    event.preventDefault();
    action();
  };
}

const viewer = document.body.appendChild(made("dialog", { id: "viewer" }));
viewer.addEventListener("click", (event) => event.target === viewer && viewer.close());

function view(title, ...parts) {
  const close = button("Close", () => viewer.close());
  viewer.ariaLabel = title;
  viewer.replaceChildren(made("div", {}, made("p", { className: "top" }, made("bdi", {}, title), close), parts));
  if (!viewer.open) viewer.showModal();
  close.focus();
}

// From the darkest to the brightest hundredth of its values.
function stretched(image) {
  const canvas = made("canvas", { width: image.naturalWidth, height: image.naturalHeight });
  const context = canvas.getContext("2d");
  context.drawImage(image, 0, 0);
  const pixels = context.getImageData(0, 0, canvas.width, canvas.height);
  const sorted = pixels.data.filter((_, at) => at % 4 < 3).sort();
  const [low, high] = [0.01, 0.99].map((share) => sorted[Math.floor(share * sorted.length)]);
  if (low === high) return image.src;
  pixels.data.forEach((value, at) => {
    if (at % 4 < 3) pixels.data[at] = (255 * (value - low)) / (high - low);
  });
  context.putImageData(pixels, 0, 0);
  return canvas.toDataURL();
}

function toggle(text, checked, change) {
  const box = made("input", { type: "checkbox", checked, onchange: () => change(box.checked) });
  return made("label", {}, box, " ", text);
}

// A picture, with switches for its contrast and for each mask that can lie over it.
function large(source, layers = {}, wanted = "") {
  const image = made("img", { src: source, alt: "The sample" });
  image.onload = () => image.classList.toggle("blocky", image.naturalWidth < 100);
  const frame = made("div", { className: "large" }, image);
  const switches = Object.entries(layers).map(([name, src]) => {
    const layer = made("img", { src, alt: "", className: "layer", hidden: name !== wanted });
    frame.append(layer);
    return toggle(name, name === wanted, (on) => (layer.hidden = !on));
  });
  const contrast = toggle("Stretch the contrast", false, (on) => (image.src = on ? stretched(image) : source));
  return [frame, made("p", { className: "switches" }, contrast, switches)];
}

for (const image of all("main img:not(.chart, .pattern)")) {
  pressable(image, () => view(image.alt, large(image.src)));
}
