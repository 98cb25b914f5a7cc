import assert from "node:assert/strict";
import test from "node:test";

import { linkTo } from "../dist/links.js";

test("a link is under /posts", () => {
  assert.equal(linkTo("Hello World"), "/posts/hello-world");
});
