/**
 * Writes a qlog file for each session. `reading/` reads one back. A relay loads this only if it has a folder for traces.
 * @module
 */

export { Disk } from "./disk.ts";
export { SessionTrace } from "./session_trace.ts";
export { TraceFolder } from "./trace_folder.ts";
