/** The npm package's entry for Node. */

export * from "../../../lib/client/api.ts";
export { connect } from "../../../lib/client/native.ts";
