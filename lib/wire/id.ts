/**
 * An unsigned 64-bit integer: a number while that is exact, and a bigint only beyond. Each value has one form,
 * so `===`, `<` and Map keys work on it and ordinary IDs cost no bigint.
 */
export type Id = number | bigint;

/** 2^64 - 1. */
export const MAX_ID: Id = 2n ** 64n - 1n;

/** Brings an integer into the one form that an {@linkcode Id} has. */
export function toId(value: number | bigint): Id {
  return Number.isSafeInteger(Number(value)) ? Number(value) : BigInt(value);
}

/** The exact sum, which may pass {@linkcode MAX_ID}. */
export function add(a: Id, b: Id): Id {
  if (typeof a === "number" && typeof b === "number" && a + b <= Number.MAX_SAFE_INTEGER) return a + b;
  return toId(BigInt(a) + BigInt(b));
}

/** The exact difference, which may be negative. */
export function subtract(a: Id, b: Id): Id {
  return typeof a === "number" && typeof b === "number" ? a - b : toId(BigInt(a) - BigInt(b));
}

/** Orders IDs ascending. */
export function compareIds(a: Id, b: Id): number {
  return a < b ? -1 : a > b ? 1 : 0;
}
