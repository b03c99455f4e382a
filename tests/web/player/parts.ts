/** The parts of the player that import `@moq/watch`, whose own imports only a bundler can resolve. */

export { CATALOGS } from "../../../lib/web/player/catalog.ts";
export { chunkReader } from "../../../lib/web/player/frames.ts";
export { Picture } from "../../../lib/web/player/picture/picture.ts";
