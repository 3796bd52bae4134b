// Showing another suggested number of groups, which the address names as ?k=7.
//
// The page is loaded anew for each, and its parts are swapped before any view reads them.

const k = Number(new URLSearchParams(location.search).get("k"));
/** @type {HTMLTemplateElement} */
const template = document.querySelector(`template[data-k="${k}"]`);

for (const part of [...template?.content.children ?? []]) {
  const own = document.getElementById(part.id);
  // A run with one group has no comparison.
  if (own) own.replaceWith(part);
  else document.getElementById("explorer").after(part);
}

/** This is the number of groups on show, or null if they are the run's own. */
export const otherK = template ? k : null;
