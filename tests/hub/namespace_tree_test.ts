import assert from "node:assert/strict";
import { NamespaceTree } from "../../lib/hub/namespace_tree.ts";
import { fieldsOf } from "../support/scripted.ts";

const PATHS = ["", "a", "a/b", "a/b/c", "a/d", "ab"];

function fullTree() {
  const tree = new NamespaceTree();
  for (const path of PATHS) tree.add(fieldsOf(path), path);
  return tree;
}

Deno.test("above finds a namespace and its prefixes, by whole fields", () => {
  assert.deepEqual(fullTree().above(["a", "b", "x"]), ["", "a", "a/b"]);
  assert.deepEqual(fullTree().above(["ab"]), ["", "ab"]);
});

Deno.test("below finds all that begins with a prefix", () => {
  assert.deepEqual(fullTree().below(["a"]), ["a", "a/b", "a/b/c", "a/d"]);
  assert.deepEqual(fullTree().below([]), PATHS);
  assert.deepEqual(fullTree().below(["a", "x"]), []);
});

Deno.test("deleting spares the neighbours and leaves no empty branch", () => {
  const tree = fullTree();
  tree.delete(["a", "b"], "a/b");
  tree.delete(["x", "y"], "a");
  assert.deepEqual(tree.below(["a"]), ["a", "a/b/c", "a/d"]);
  for (const path of PATHS) tree.delete(fieldsOf(path), path);
  assert.ok(tree.isEmpty);
});
