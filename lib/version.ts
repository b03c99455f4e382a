/** Sluice's version, as in deno.json. Importing that file would put all of it into a browser's bundle. */
export const VERSION: string = "0.1.0";
