import type { JournalEntry, Transition } from "@windlass/api/event";
import { clip } from "@windlass/api/status";

/** With NATS away, a status keeps this many transitions. Older ones give way, and a snapshot event tells of the gap. */
export const MAX_JOURNAL_ENTRIES = 200;

/** Numbers new transitions after the last one recorded. */
export const numbered = (
  journal: ReadonlyArray<JournalEntry>,
  transitions: ReadonlyArray<Transition>,
  now: number,
): Array<JournalEntry> => {
  const last = journal.at(-1)?.sequence ?? 0;
  const time = new Date(now).toISOString();
  return transitions.map((transition, index) => ({
    ...transition,
    ...(transition.message !== undefined && { message: clip(transition.message) }),
    sequence: last + index + 1,
    time,
  }));
};

/** Adds entries and drops those already published. The newest always stays, since it carries the count. */
export const appended = (
  journal: ReadonlyArray<JournalEntry>,
  fresh: ReadonlyArray<JournalEntry>,
  published: number,
): ReadonlyArray<JournalEntry> =>
  fresh.length === 0
    ? journal
    : [...journal.filter((entry) => entry.sequence > published), ...fresh].slice(-MAX_JOURNAL_ENTRIES);
