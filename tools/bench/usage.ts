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

/** How many file descriptors the process has open. */
export function descriptors(pid: number): number {
  return [...Deno.readDirSync(`/proc/${pid}/fd`)].length;
}

/** How many threads the process has. */
export async function threadCount(pid: number): Promise<number> {
  return Number(/^Threads:\s*(\d+)/m.exec(await read(pid, "status"))![1]);
}

/** Starts reading the resident bytes each second. The function returned stops that, and gives the readings. */
export function watchMemory(pid: number): () => Promise<number[]> {
  // A process that has died is reported by the caller's other measurements.
  const sample = () => memory(pid).catch(() => NaN);
  const readings = [sample()];
  const timer = setInterval(() => readings.push(sample()), 1000);
  Deno.unrefTimer(timer);
  return () => {
    clearInterval(timer);
    return Promise.all(readings);
  };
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
  return threadMs(pid, String(pid));
}

/** Starts measuring. The function returned gives the milliseconds that each thread has run since, busiest first. */
export function watchThreads(pid: number): () => Map<string, number> {
  const readAll = () =>
    [...Deno.readDirSync(`/proc/${pid}/task`)].flatMap(({ name }): [string, number][] => {
      try {
        return [[name, threadMs(pid, name)]];
      } catch {
        // A thread of Deno's pools has just ended.
        return [];
      }
    });
  const before = new Map(readAll());
  return () =>
    new Map(
      readAll().map(([id, ms]) => [id, ms - (before.get(id) ?? 0)] as const).sort((a, b) => b[1] - a[1]),
    );
}

function threadMs(pid: number, thread: string): number {
  return parseInt(Deno.readTextFileSync(`/proc/${pid}/task/${thread}/schedstat`)) / 1e6;
}

function read(pid: number, file: string): Promise<string> {
  return Deno.readTextFile(`/proc/${pid}/${file}`);
}
