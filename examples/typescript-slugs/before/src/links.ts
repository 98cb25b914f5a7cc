import { dashes } from "./dashes.js";

export function linkTo(title: string): string {
  return `/posts/${dashes(title)}`;
}
