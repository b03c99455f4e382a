import assert from "node:assert/strict";

/** The samples of a page of Prometheus text, by name and labels. Every line must be well formed. */
export function samplesIn(text: string): Record<string, number> {
  return Object.fromEntries(
    text.split("\n").filter((line) => !/^(# (HELP|TYPE) |$)/.test(line)).map((line) => {
      const [, key, value] = /^(\w+(?:\{(?:\w+="(?:[^"\\]|\\.)*",?)+\})?) ([\d.e+-]+)$/.exec(line) ?? [];
      assert.ok(key, line);
      return [key, Number(value)];
    }),
  );
}

/** The sum of a metric over all its labels. */
export function total(samples: Record<string, number>, name: string): number {
  const found = Object.entries(samples).filter(([key]) => key.split("{")[0] === name);
  assert.notEqual(found.length, 0, `there is no ${name}`);
  return found.reduce((sum, [, value]) => sum + value, 0);
}

/** The samples of the relay at this origin. */
export async function scrape(origin: string): Promise<Record<string, number>> {
  return samplesIn(await (await fetch(`${origin}/metrics`)).text());
}
