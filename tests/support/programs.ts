/** Tests that need a program besides Deno. */

import { delimiter, join } from "node:path";
import process from "node:process";

/** The body of a test. */
export type TestBody = (context: Deno.TestContext) => void | Promise<void>;

const variableFor = (program: string) => `SLUICE_TEST_${program.toUpperCase().replace(/\W/g, "_")}`;

function isExecutable(path: string): boolean {
  try {
    const { isFile, mode } = Deno.statSync(path);
    return isFile && (process.platform === "win32" || ((mode ?? 0) & 0o111) !== 0);
  } catch {
    return false;
  }
}

/** The path of a program: from `SLUICE_TEST_<NAME>` when that is set, otherwise from PATH. */
export function findProgram(name: string): string | undefined {
  const chosen = Deno.env.get(variableFor(name));
  if (chosen) return isExecutable(chosen) ? chosen : undefined;
  const file = process.platform === "win32" ? `${name}.exe` : name;
  const folders = (Deno.env.get("PATH") ?? "").split(delimiter).filter(Boolean);
  return folders.map((folder) => join(folder, file)).find(isExecutable);
}

/** Defines a test that needs `programs`. Without one of them it is skipped, or in CI it fails. */
export function testWith(programs: string[], name: string, fn: TestBody): void {
  const missing = programs.filter((program) => !findProgram(program));
  if (missing.length === 0) return Deno.test(name, fn);

  const advice = `needs ${missing.join(", ")}: run "apt-get install ${missing.join(" ")}" ` +
    `or set ${missing.map(variableFor).join(", ")}`;
  Deno.test({
    name: `${name} (${advice})`,
    ignore: Deno.env.get("CI") !== "true",
    fn() {
      throw new Error(`this test ${advice}`);
    },
  });
}
