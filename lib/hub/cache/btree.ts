import sortedBtree from "sorted-btree";

/** A sorted map. The package is CommonJS, so its default export arrives wrapped. */
export const BTree = sortedBtree.default;
export type BTree<K, V> = InstanceType<typeof BTree<K, V>>;
