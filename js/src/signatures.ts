// Lets the ports of a TFLite file answer to the names of its signature too.

import { fail } from "./errors.ts";
import type { Port } from "./manifest.ts";

/** A port's own name wins over another port's signature name. */
export function ownName(ports: Port[], name: string): string {
  const named = (key: keyof Port) => ports.find((port) => port[key] === name);
  return (named("name") ?? named("signatureName"))?.name ?? name;
}

/** Anything but an object stays as it is, for the caller to take or refuse. */
export function byOwnNames<Given>(ports: Port[], given: Given): Given {
  if (!given || typeof given !== "object") return given;
  const entries = Object.entries(given).map(([name, value]) => [ownName(ports, name), value]);
  const renamed = Object.fromEntries(entries);
  if (Object.keys(renamed).length < entries.length) fail("both names of one port were given");
  return renamed;
}

/** The added names are not enumerable, so that a loop over the results meets each once. */
export function addSignatureNames(ports: Port[], results: Record<string, unknown>): void {
  for (const { name, signatureName } of ports) {
    if (signatureName && ownName(ports, signatureName) === name) {
      Object.defineProperty(results, signatureName, { value: results[name] });
    }
  }
}
