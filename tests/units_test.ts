import assert from "node:assert/strict";
import { parseRate, parseSize, parseTime } from "../lib/units.ts";

function reads(parse: (text: string) => number, cases: Record<string, number>): void {
  for (const [text, value] of Object.entries(cases)) assert.equal(parse(text), value, text);
}

Deno.test("sizes are read in bytes, whatever their case and spacing", () => {
  reads(parseSize, {
    "256MiB": 256 * 2 ** 20,
    "256 mib": 256 * 2 ** 20,
    " 256\u00a0MiB ": 256 * 2 ** 20,
    "1\u202fGi": 2 ** 30,
    "1.5GB": 1.5e9,
    "32kb": 32_000,
    ".5KiB": 512,
    "12 bytes": 12,
    "0B": 0,
  });
});

Deno.test("times are read in milliseconds", () => {
  reads(parseTime, { "500ms": 500, "1.5s": 1500, "1.005s": 1005, "2min": 120_000, "1 Hour": 3.6e6, "0s": 0 });
  reads(parseTime, { "500us": 0.5, "500 \u00b5s": 0.5, "500\u03bcs": 0.5, "1 microsecond": 0.001 });
});

Deno.test("rates are read in bytes a second", () => {
  for (
    const text of ["2 Mbit/s", "2Mbps", "2mbps", "2Mb/s", "2mbit", "250kB/s", "250 kBps", "2\u00a0Mbit / s"]
  ) {
    assert.equal(parseRate(text), 250_000, text);
  }
  reads(parseRate, { "1MiB/s": 2 ** 20, "4bit/s": 0.5 });
});

Deno.test("a bare number is refused", () => {
  for (const parse of [parseSize, parseTime, parseRate]) assert.throws(() => parse("30"), /needs a unit/);
});

Deno.test("an ambiguous quantity is refused with the choices", () => {
  assert.throws(() => parseSize("2M"), /ambiguous: write 2MB or 2MiB$/);
  assert.throws(() => parseTime("5m"), /ambiguous: write 5ms or 5min$/);
  assert.throws(() => parseTime("1,5s"), /ambiguous: write 1\.5s or 15s$/);
  for (const text of ["2M", "2mb/s", "2MBPS", "2MB"]) {
    assert.throws(() => parseRate(text), /ambiguous: write 2Mbit\/s or 2MB\/s$/, text);
  }
});

Deno.test("anything else is refused with a RangeError", () => {
  for (const text of ["", "MiB", "-1MiB", "1e3B", "1.2.3MB", "1 000MB", "5s", "2Mbit", "99999999TiB"]) {
    assert.throws(() => parseSize(text), RangeError, text);
  }
  assert.throws(() => parseTime("1MiB"), /no unit of time/);
  assert.throws(() => parseRate("1s"), /no unit of rate/);
});
