// Showing another suggested number of groups, which the address names as ?k=7.
//
// The page is loaded anew for each, and its parts are swapped before any view reads them.

const k = Number(new URLSearchParams(location.search).get("k"));
/** @type {HTMLTemplateElement} */
const template = document.querySelector(`template[data-k="${k}"]`);

if (template) {
  const [opening, ...rest] = template.content.children;
  document.querySelector("main").replaceChildren(
    opening,
    document.getElementById("explorer"),
    ...rest,
  );
  for (const link of document.querySelectorAll("nav a")) {
    if (!document.querySelector(link.getAttribute("href"))) link.remove();
  }
}

/** This is the number of groups on show, or null if they are the run's own. */
export const otherK = template ? k : null;
