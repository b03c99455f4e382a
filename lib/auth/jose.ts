/** jose, loaded on first use, since a relay without keys has no need of it. */

type Jose = typeof import("jose");

let loading: Promise<Jose> | undefined;

/** The library. */
export function loadJose(): Promise<Jose> {
  return loading ??= import("jose");
}
