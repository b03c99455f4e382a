import project from "../deno.json" with { type: "json" };

/** Sluice's version. */
export const VERSION: string = project.version;
