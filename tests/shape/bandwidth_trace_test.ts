import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import * as fc from "fast-check";
import { parseBandwidthTrace } from "../../lib/shape/bandwidth/parse_trace.ts";
import { Bucket } from "../../lib/shape/bucket.ts";
import { parseProfile } from "../../lib/shape/mod.ts";

const read = (content, format?) => {
  const { times, totals, unit } = parseBandwidthTrace(content, format);
  return { times: [...times], bytes: [...totals].map((total) => Math.round(total * unit)) };
};

/** 8 Mbit/s for a second, nothing for two, and then 1.5 Mbit/s for as long. */
const EXPECTED = { times: [1000, 3000, 5000], bytes: [1e6, 1e6, 1.375e6] };
const UNITS = { timeUnit: 1000, rateUnit: 125_000 };

const SAME: [string, string, object?][] = [
  ["units in its headings", "time (s),rate (Mbit/s)\n0,8\n1,0\n3,1.5\n"],
  ["units after underscores", "time_ms,bytes_per_sec\n0,1e6\n1000,0\n3000,187500"],
  ["a prefix apart from its unit", "time (milli seconds),rate (kilo bits/s)\n0,8000\n1000,0\n3000,1500"],
  ["a note of two lines", 's,Mbps,note\n0,8,"open\nroad"\n1,0,a 5" dish\n3,1.5,'],
  ["spaces, and quotes in a comment", '# from "lte", day one\ns Mbps\n0 8\n1 0\n3 1.5'],
  ["units in camel case", "elapsedMs,rateKbps\n0,8000\n1000,0\n3000,1500"],
  ["units in words", "Seconds,Megabits per second\n0,8\n1,0\n3,1.5"],
  ["a row of units", "time,rate\ns,Mbps\n0,8\n1,0\n3,1.5"],
  ["units in its cells", "0s,8Mbit/s\n1000 ms,0 bit/s\n3s,1500kbps"],
  ["units from the profile", "0,8\n1,0\n3,1.5", UNITS],
  ["capitals that the profile explains", "TIME_S,MBPS\n0,8\n1,0\n3,1.5", UNITS],
  [
    "a mark, CRLF, quotes and blank lines",
    '\ufeff"t [s]","Mbps"\r\n"0","8"\r\n\r\n"1", 0\r\n3,"1.5"\r\n,\r\n',
  ],
  ["semicolons and decimal commas", "sep=;\nZeit (s);Rate (kbit/s)\n0,0;8.000\n1,0;0\n3,0;1.500,0\n"],
  ["grouped thousands", 'time (s),bit/s\n0,"8,000,000"\n1,0\n3,"1,500,000"'],
  ["tabs", "0\t8\n1\t0\n3\t1.5\n", UNITS],
  ["spaces and a heading in a comment", "# time (s)  rate (Mbit/s)\n  0   8\n  1   0\n  3   1.5\n"],
  ["a title and comments", '4G drive, "north"\n\ntime_s,mbps\n0,8\n# a tunnel,"long\n1,0\n3,1.5'],
  ["the rate first", "Mbit/s,time (s)\n8,0\n0,1\n1.5,3"],
  ["further columns", ",cell,time_s,rate_mbps\n0,a,0,8\n1,b,1,0\n2,b,3,1.5"],
  ["chosen columns", "s,up_mbps,down_mbps\n0,1,8\n1,1,0\n3,1,1.5", { rateColumn: "Down_Mbps" }],
  ["numbered columns", "7,0,8\n7,1,0\n7,3,1.5", { ...UNITS, timeColumn: 2, rateColumn: 3 }],
  ["Unix seconds", "timestamp,Mbps\n1772366400.1,8\n1772366401.1,0\n1772366403.1,1.5"],
  ["Unix nanoseconds", "epoch,Mbps\n1772366400000000000,8\n1772366401000000000,0\n1772366403000000000,1.5"],
  ["dates", "date,Mbps\n2026-03-01T23:59:59Z,8\n2026-03-02 00:00:00,0\n2026-03-02T01:00:02.000+01:00,1.5"],
  ["times of day", "time,Mbps\n9:59:59,8\n10:00:00,0\n10:00:02.0,1.5"],
  ["the corners of a plot", "0,8\n1,8\n1,0\n3,0\n3,1.5", UNITS],
];

for (const [name, text, format] of SAME) {
  Deno.test(`a CSV trace may have ${name}`, () => assert.deepEqual(read(text, format), EXPECTED));
}

const REFUSED: [string | Uint8Array, RegExp, object?][] = [
  ["0,8\n1,0", /^line 1: the time "0" has no unit: .* time_unit = "s"/],
  ["1772366400000,8\n1772366401000,0", /time_unit = "ms"/],
  ["time (s),bit rate\n0,8", /^line 2: the rate "8" has no unit/],
  ["time (s),rate (100 kbit/s)\n0,8", /the rate "8" has no unit/],
  ...["1e6 bit/s", "G bit/s", "kibi bytes/s", "kbit per minute"].map((unit) => [
    `time (s),rate (${unit})\n0,8`,
    /the rate "8" has no unit/,
  ]),
  ["length (s),kbps\n5,8\n10,8", /not how long they last/],
  ['s,Mbps,note\n0,8,"tunnel\n1,0,\n3,1,', /^line 2: a cell that begins with a quote/],
  ['s,Mbps,note\n0,8,"long" tunnel\n1,0,\n3,1,"end"\n4,1,', /^line 2: a cell that begins with a quote/],
  ['s,Mbps,note\n0,8,"open\nroad"\n1,x,', /^line 4: "x" is not a number/],
  ["s,Mbps\nNaN,NaN\n1,1", /^line 2: "NaN" is not a number/],
  ["TIME_S,MBPS\n0,8", /"MBPS" could mean bits or bytes/],
  ["time_ms,Mbps\n0,8", /"time_ms" has another unit than time_unit/, UNITS],
  ["s,up_mbps,down_mbps\n0,1,8", /Set rate_column to one of "s", "up_mbps", "down_mbps"/],
  ["duration_ms,kbps\n1000,8", /not how long they last/],
  ["0;1,500\n1;2", /^line 1: "1,500" is ambiguous/, UNITS],
  ["0,8\n1,1,5", /^line 2: it has more than 2 columns/, UNITS],
  ["0,8\n2,1\n1,1", /^line 3: its time is before/, UNITS],
  ["0,8\n1,-1", /^line 2: its rate is below 0/, UNITS],
  ["0,8\n1,NaN", /^line 2: "NaN" is not a number/, UNITS],
  ["O,8\n1,1", /^line 1: "O" is not a number/, UNITS],
  ["s,Mbps\n,8\n1,1", /^line 2: it has no time/],
  ["s,Mbps\n#DIV/0!,8\n1,1", /^line 2: "#DIV\/0!" is not a number/],
  ["0,8\n1,1e999", /^line 2: "1e999" is too large/, UNITS],
  ["0,0\n1,0", /always 0/, UNITS],
  ["0,8\n1000000,1", /^line 2: a trace may last 7 days/, UNITS],
  ["time,rate\n", /no row with a time and a rate/],
  [" \n", /no data/],
  ["4000\n2500\n", /^line 2: 2500 is less than 4000 .* A list of rates needs a column of times/],
  ["1\r\n2\r\n2.5\r\n", /^line 3: "2.5" is not a whole number/],
  ["1\n1.500\n", /^line 2: "1.500" is not a whole number/],
  ["0\n0\n", /last line .* must be above 0/],
  ["1772366400000\n", /^line 1: .* from its start/],
  ["1\n2\n", /takes no units/, UNITS],
  [Buffer.from("\ufeff1\n2\n", "utf16le"), /UTF-16: save it as UTF-8/],
  [Buffer.from("1\n2\n", "utf16le").swap16(), /UTF-16/],
  [new Uint8Array(256 * 2 ** 20 + 1), /may have 256 MiB/],
];

Deno.test("a trace that is wrong or in doubt is refused with the cause", () => {
  for (const [content, message, format] of REFUSED) {
    assert.throws(() => read(content, format), { name: "RangeError", message });
  }
});

Deno.test("a Mahimahi trace has a packet for each line, and those at 0 end the loop", () => {
  for (const text of ["0\n3\n3\n10\n", "\ufeff# uplink\r\n0\r\n 3 \r\n3\r\n\r\n10", "0\r3\r3\r10\r\r"]) {
    assert.deepEqual(read(text), { times: [3, 10], bytes: [3000, 6000] });
  }
});

const PROFILE = '[[bucket]]\nname = "link"\ntrace = "a.csv"\n';

Deno.test("a profile reads a trace only through loadTrace, and stays plain data", () => {
  assert.throws(() => parseProfile(PROFILE), /bucket\["link"\].trace: .* cannot read files/);
  const loadTrace = (request) => parseBandwidthTrace("0,8\n1,0\n3,1.5", request);
  assert.throws(() => parseProfile(PROFILE, { loadTrace }), /trace: a.csv: line 1: the time "0" has no unit/);
  const text = `${PROFILE}time_unit = "s"\nrate_unit = "Mbps"\n`;
  const profile = parseProfile(text, { loadTrace });
  assert.deepEqual(structuredClone(profile), profile);
  assert.deepEqual([profile.buckets[0].rate, profile.buckets[0].burst], [275_000, 13_750]);
  assert.throws(
    () => parseProfile(`${text}rate = "1Mbps"`, { loadTrace }),
    /rate: cannot be used with a trace/,
  );
});

Deno.test("a bucket with a trace is ready when one with the same steps is", () => {
  const rows = fc.array(fc.constantFrom(0, 0, 1000, 7000, 250_000), { minLength: 2, maxLength: 12 });
  const moves = fc.array(fc.tuple(fc.integer({ min: 1, max: 30_000 }), fc.nat(3000)), { maxLength: 40 });
  fc.assert(
    fc.property(rows.filter((rates) => rates.some(Boolean)), moves, (rates, moves) => {
      const trace = parseBandwidthTrace(rates.map((rate, at) => `${at * 100}ms,${rate}B/s`).join("\n"));
      const steps = rates.map((rate, at) => ({ at: at * 100, rate }));
      const [traced, stepped] = [{ trace }, { steps, repeat: rates.length * 100 }]
        .map((spec) => new Bucket({ name: "link", rate: 0, burst: 5000.123, ...spec }, 777));
      for (const [whole, pause] of moves) {
        // Whole numbers could end exactly at an outage, where rounding may choose either side.
        const bytes = whole + Math.SQRT1_2;
        const ready = stepped.readyAt(bytes);
        assert.ok(Math.abs(traced.readyAt(bytes) - ready) < 0.05, `${traced.readyAt(bytes)} is not ${ready}`);
        for (const bucket of [traced, stepped]) bucket.take(bytes, ready + pause);
      }
    }),
    { seed: 1, numRuns: 300 },
  );
});

Deno.test("a bucket releases a packet in each of Mahimahi's milliseconds, also after a year of loops", () => {
  const trace = parseBandwidthTrace("2\n3\n500\n1000\n");
  const year = 365 * 86_400_000;
  const bucket = new Bucket({ name: "link", rate: 0, burst: 1500, trace }, 0.1);
  bucket.take(1500, year + 0.1);
  const released = Array.from({ length: 8 }, () => {
    const at = bucket.readyAt(1500);
    bucket.take(1500, at);
    return Math.round(at - year);
  });
  assert.deepEqual(released, [2, 3, 500, 1000, 1002, 1003, 1500, 2000]);
});
