/** Keeping `@moq/qmux` off the console, where any peer could have it print a stack trace outside the log. */

/** The library's first argument to `console.error`. It has no option for this, and gives the same error on closing. */
const COMPLAINT = "Protocol violation:";

let filtered: typeof console.error | undefined;

/** Makes `console.error` drop the library's complaints, and nothing else. */
export function quietLibrary(): void {
  const { error } = console;
  if (error === filtered) return;
  console.error = filtered = (...values: unknown[]) => {
    if (values[0] !== COMPLAINT || !(values[1] instanceof Error)) error.apply(console, values);
  };
}
