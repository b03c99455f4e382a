/** For failures that are reported elsewhere, or that nobody can act on. */
export function ignore(): void {}
