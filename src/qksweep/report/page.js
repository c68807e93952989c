// A click on a number lists its runs. All text enters the page as text, never as markup.
const { commands, runs, traces } = JSON.parse(document.getElementById("traces").textContent);
const dialog = document.querySelector("dialog");

function code(text) {
  return Object.assign(document.createElement("code"), { textContent: text });
}

function item([id, about, repeat]) {
  const element = document.createElement("li");
  element.append(code(id), ` ${about}`, code(repeat));
  return element;
}

document.addEventListener("click", ({ target }) => {
  const number = target.closest("[data-trace]");
  if (!number) return;
  const [command, places] = traces[number.dataset.trace];
  dialog.querySelector("h3 span").textContent = number.textContent;
  dialog.querySelector("p code").textContent = commands[command];
  dialog.querySelector("ol").replaceChildren(...places.map((place) => item(runs[place])));
  dialog.showModal();
});
