// A click opens a chart at its full size; a second click or any key closes it.
document.addEventListener("click", ({ target }) => {
  if (!target.matches(".dnt > img")) return;
  const dialog = Object.assign(document.createElement("dialog"), { className: "dnt-zoom" });
  dialog.append(Object.assign(new Image(), { src: target.src, alt: target.alt }));
  dialog.onclick = dialog.onkeydown = dialog.onclose = () => dialog.remove();
  document.body.append(dialog);
  dialog.showModal();
});

// A search result's snippet comes from the prose and the tables, not from the code.
document.addEventListener("DOMContentLoaded", () => {
  if (typeof Search === "undefined") return;
  const { htmlToText } = Search;
  Search.htmlToText = (html, anchor) => {
    const page = new DOMParser().parseFromString(html, "text/html");
    const unreadable = ".cell_input, .dnt-download, .math, .bd-header-article, .onlyprint";
    for (const element of page.querySelectorAll(unreadable)) element.remove();
    return htmlToText(page.documentElement.outerHTML, anchor).replace(/\s+/g, " ");
  };
});

// From a file: URL, a browser displays a notebook instead of saving it, and cannot fetch it.
// So each has a script beside it that calls saveNotebook with its text.
function saveNotebook(filename, text) {
  const href = URL.createObjectURL(new Blob([text]));
  Object.assign(document.createElement("a"), { href, download: filename }).click();
}
document.addEventListener("click", (event) => {
  const link = event.target.closest("a[href$='.ipynb']");
  if (!link || link.protocol !== "file:") return;
  event.preventDefault();
  document.head.append(Object.assign(document.createElement("script"), { src: `${link.href}.js` }));
});
