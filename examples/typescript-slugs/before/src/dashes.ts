export function dashes(title: string): string {
  return title.toLowerCase().replaceAll(" ", "-");
}
