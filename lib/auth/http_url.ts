/** Whether a key is given by its URL, and not as a file or as JSON. */
export function isHttpUrl(text: string): boolean {
  return /^\s*https?:\/\//i.test(text);
}
