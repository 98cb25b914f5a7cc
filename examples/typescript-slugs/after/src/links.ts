import { slug } from "./slug.js";

export function linkTo(title: string): string {
  return `/posts/${slug(title)}`;
}
