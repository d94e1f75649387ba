// The kinds of part on a tray. A guess is never given as a name.

const INKS = ["#11763d", "#1f5fdb", "#7a35c2", "#0b7285", "#4d5b12", "#39455a"];
const UNNAMED = [
  { status: "ambiguous", name: "Not sure", ink: "#985400" },
  { status: "unknown", name: "Not enrolled", ink: "#bb2430" },
];

// Each is {status, name, ink, parts}. The most common comes first, and those without a name last.
export function kindsOf(results) {
  const labels = new Set(results.map(({ label }) => label).filter((label) => label !== null));
  const named = [...labels]
    .map((name) => ({
      status: "identified",
      name,
      parts: results.filter(({ label }) => label === name),
    }))
    .sort((one, other) => other.parts.length - one.parts.length)
    .map((kind, rank) => ({ ...kind, ink: INKS[rank % INKS.length] }));
  const isOf = (kind) => (each) =>
    each.label === null && (each.status === "unknown") === (kind.status === "unknown");
  const unnamed = UNNAMED.map((kind) => ({ ...kind, parts: results.filter(isOf(kind)) }));
  return [...named, ...unnamed.filter(({ parts }) => parts.length > 0)];
}

export const namedBoxes = (results) =>
  kindsOf(results).flatMap(({ name, ink, parts }) =>
    parts.filter(({ box }) => box).map(({ box }) => ({ box, kind: "part", name, ink })),
  );
