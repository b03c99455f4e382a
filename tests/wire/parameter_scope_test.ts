import * as wire from "../../lib/wire/mod.ts";
import { assertCloses, D22, decodeParams, sized } from "./support.ts";

const check = (hex: string, scope: string) =>
  wire.checkParameterScope(decodeParams(hex), scope as wire.ParameterScope, D22.parameterScopes);

/** A legal value for each parameter type. */
const VALUES = {
  "02": "00",
  "03": "02 0201",
  "04": "00",
  "06": "00",
  "08": "00",
  "09": "00 00",
  "0a": "00",
  "10": "01",
  "20": "00",
  "21": "00",
  "22": "01",
  "23": "00",
  "25": "00",
  "26": "00",
  "27": "00",
  "28": "00",
  "29": "00",
  "32": "00",
  "34": "00",
  "35": "01",
};

const ALLOWED = {
  SUBSCRIBE: "02 03 04 06 10 20 21 22 23 25 26 27 28 32 35",
  SUBSCRIBE_OK: "08 09",
  SUBSCRIBE_UPDATE: "02 03 06 10 20 21 23 25 26 27 28 32",
  PUBLISH: "02 03 06 08 09 10 20 21 22",
  PUBLISH_OK: "08",
  PUBLISH_UPDATE: "02 03 06 10 20 21 23 25 26 27 28 32",
  PUBLISH_STATE_NOTIFY: "09 10 21",
  FETCH: "03 0a 20 21 22 25 26 27 28 35",
  FETCH_OK: "",
  FETCH_UPDATE: "03 20",
  TRACK_STATUS: "03 35",
  // The wider of two readings: section 9.13 and not 9.3.
  TRACK_STATUS_OK: "08 09",
  PUBLISH_NAMESPACE: "03",
  PUBLISH_NAMESPACE_OK: "08",
  PUBLISH_NAMESPACE_UPDATE: "03",
  SUBSCRIBE_NAMESPACE: "03",
  SUBSCRIBE_NAMESPACE_OK: "08",
  SUBSCRIBE_NAMESPACE_UPDATE: "03 34",
  // The wider of two readings: section 3.6.2 and not 9.18.
  SUBSCRIBE_TRACKS: "02 03 04 06 10 20 21 22 23 25 26 27 28 29 32 35",
  SUBSCRIBE_TRACKS_OK: "08",
  SUBSCRIBE_TRACKS_UPDATE: "03 10 29 34",
  REQUEST_UPDATE_OK: "08 09",
};

Deno.test("each message takes its own parameters, and any other is a violation", () => {
  for (const [scope, allowed] of Object.entries(ALLOWED)) {
    for (const [type, value] of Object.entries(VALUES)) {
      if (allowed.includes(type)) check(`01 ${type} ${value}`, scope);
      else assertCloses((hex) => check(hex, scope), [`01 ${type} ${value}`]);
    }
  }
});

Deno.test("FILL_PARAMETERS takes its own eight parameters, and any other is a violation", () => {
  for (const [type, value] of Object.entries(VALUES)) {
    const fill = `01 23 ${sized(`01 ${type} ${value}`)}`;
    if ("0a 20 21 22 25 26 27 28".includes(type)) check(fill, "SUBSCRIBE");
    else assertCloses((hex) => check(hex, "SUBSCRIBE"), [fill]);
  }
});
