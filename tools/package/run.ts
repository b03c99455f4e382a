/** Runs a program to its end and gives what it printed. If it fails, the error holds all of its output. */
export async function run(
  [program, ...args]: readonly string[],
  options: Pick<Deno.CommandOptions, "cwd" | "env"> = {},
): Promise<string> {
  const { success, stdout, stderr } = await new Deno.Command(program!, {
    ...options,
    args,
    env: { NO_COLOR: "1", ...options.env },
    signal: AbortSignal.timeout(300_000),
  }).output();
  const text = (bytes: Uint8Array) => new TextDecoder().decode(bytes);
  if (!success) throw new Error(`${program} ${args.join(" ")} failed:\n${text(stdout)}${text(stderr)}`);
  return text(stdout);
}
