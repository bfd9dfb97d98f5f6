/** Users' text on one line, with no character that a terminal would act on. */
export const printable = (text: string): string =>
  text.replaceAll(/\s*\n\s*/g, " ").replaceAll(/[\p{Cc}\p{Bidi_Control}]/gu, "\uFFFD");
