/** A file's text, or a script's browser bundle, as scripts/inline.ts puts it into the command. */
declare module "*?inline" {
  const text: string;
  export default text;
}
