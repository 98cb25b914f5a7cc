import assert from "node:assert/strict";
import test from "node:test";

import { slug } from "../dist/slug.js";

test("accents and punctuation are dropped", () => {
  assert.equal(slug("Déjà vu?"), "deja-vu");
});
