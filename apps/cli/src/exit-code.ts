/** 1 is for a command that could not do its work, and 130 for Ctrl-C. */
export const EXIT = { succeeded: 0, failed: 2, cancelled: 3, deleted: 3, timedOut: 4 } as const;
