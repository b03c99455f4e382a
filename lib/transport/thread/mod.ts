/** A Connection between two threads of one process, over a MessageChannel. It encrypts nothing. */

export { portConnection, type PortOptions } from "./connection.ts";
