// What superclasses are called, and the command that gives the run the reader's names.

import { superclasses } from "./data.js";
import { otherK } from "./level.js";
import { state } from "./state.js";

export const superclassNumbers = superclasses?.numbers ?? [];
const places = new Map(superclassNumbers.map((n, at) => [n, at]));
const at = (n) => places.get(Number(n));

/** Return the name that the run has for a superclass. */
export const storedName = (n) => superclasses.names[at(n)];

export const superclassColor = (n) => superclasses.colors[at(n) % superclasses.colors.length];

/** Return a superclass's name on one line, as a line break would end a pasted command. */
export const nameOf = (n) => (state.names[n] ?? storedName(n)).replace(/[\p{Cc}\s]+/gu, " ").trim();

export const superclassTitle = (n) => `${n} ${nameOf(n) || superclasses.titles[at(n)]}`;

const QUOTING = {
  posix: (word) => `'${word.replaceAll("'", "'\\''")}'`,
  // PowerShell takes curly quotes for straight ones.
  powershell: (word) => `'${word.replace(/['‘’‚‛]/g, "$&$&")}'`,
  // cmd expands % and ! even inside quotes, and backslashes count only before a quote.
  cmd: (word) =>
    `"${
      word.replace(/(\\+)(?=["%!]|$)/g, "$1$1").replaceAll('"', '""').replace(/[%!]/g, '"^$&"')
    }"`,
};

/** Return the command for the names that differ from the run's, or "" if none does. */
export function namingCommand(shell) {
  const options = superclassNumbers
    .filter((n) => n in state.names && nameOf(n) !== storedName(n))
    .map((n) => `--name ${QUOTING[shell](`${n}=${nameOf(n)}`)}`);
  const k = otherK ? `--k ${otherK} ` : "";
  return options.length ? `som superclass . ${k}${options.join(" ")}` : "";
}
