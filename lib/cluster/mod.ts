/**
 * Links to other relays: an upstream one, and the nodes of a cluster, which find each other in a directory.
 * @module
 */

export * from "./cluster.ts";
export * from "./directory.ts";
export * from "./memory_directory.ts";
export * from "./redis_directory.ts";
