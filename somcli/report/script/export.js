// The listed rows as text for a spreadsheet.

import { superclasses } from "./data.js";
import { listed, tableColumns } from "./listing.js";
import { nameOf, superclassNumbers } from "./names.js";

// As in somcli/formats/write.py, an apostrophe goes before whatever would run as a formula.
const FORMULA = /^[=+\-@\t\r']/;
const SIGNED_NUMBER = /^[+-](\d[\d.,]*|[.,]\d+)(e[+-]?\d+)? *$/i;

function field(value, separator) {
  if (typeof value !== "string") return value ?? "";
  const text = FORMULA.test(value) && !SIGNED_NUMBER.test(value) ? `'${value}` : value;
  const plain = !text.includes(separator) && !/["\r\n]/.test(text);
  return plain ? text : `"${text.replaceAll('"', '""')}"`;
}

export function listedAsText(separator) {
  const named = superclasses && superclassNumbers.some(nameOf);
  const columns = tableColumns.flatMap((column) =>
    named && column.role === "superclass"
      ? [column, { title: "Superclass name", value: (row) => nameOf(column.value(row)) }]
      : [column]
  );
  const line = (cellOf) =>
    `${columns.map((column) => field(cellOf(column), separator)).join(separator)}\n`;
  const lines = Array.from(listed(), (row) => line(({ value }) => value(row)));
  return line(({ title }) => title) + lines.join("");
}
