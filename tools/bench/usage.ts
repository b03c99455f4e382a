/** What a process has used, from Linux's /proc, which Deno reads only with `--allow-all`. */

/** USER_HZ, the unit of the times in /proc. */
const TICKS_A_SECOND = 100;

/** Starts measuring. The function returned gives the share of one core used since, over all threads. */
export async function watchCpu(pid: number): Promise<() => Promise<number>> {
  const [before, began] = [await cpuSeconds(pid), performance.now()];
  return async () => (await cpuSeconds(pid) - before) / ((performance.now() - began) / 1000);
}

/** The most bytes that the process has had resident. */
export async function peakMemory(pid: number): Promise<number> {
  return Number(/^VmHWM:\s*(\d+) kB/m.exec(await read(pid, "status"))![1]) * 1024;
}

/** The bytes that the process has resident now. */
export async function memory(pid: number): Promise<number> {
  return Number(/^VmRSS:\s*(\d+) kB/m.exec(await read(pid, "status"))![1]) * 1024;
}

/** The CPU time that the process has used, over all threads. */
export async function cpuSeconds(pid: number): Promise<number> {
  const stat = await read(pid, "stat");
  // The second field is the program's name, which may hold spaces.
  const [user, system] = stat.slice(stat.lastIndexOf(")") + 2).split(" ").slice(11);
  return (Number(user) + Number(system)) / TICKS_A_SECOND;
}

/** The milliseconds for which the process's main thread has run. Time spent waiting for a core is not among them. */
export function mainThreadMs(pid: number): number {
  return parseInt(Deno.readTextFileSync(`/proc/${pid}/task/${pid}/schedstat`)) / 1e6;
}

function read(pid: number, file: string): Promise<string> {
  return Deno.readTextFile(`/proc/${pid}/${file}`);
}
