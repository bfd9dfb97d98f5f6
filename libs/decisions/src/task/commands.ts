import { OPERATIONS } from "@windlass/drivers/cassandra/operation";
import type { Command } from "./command.ts";
import { exec } from "./commands/exec.ts";
import { http } from "./commands/http.ts";
import { maintenance, move } from "./commands/maintenance.ts";
import { refresh } from "./commands/refresh.ts";
import { replacenode } from "./commands/replacenode.ts";
import { restart } from "./commands/restart.ts";
import { scaledown } from "./commands/scaledown.ts";

export const COMMANDS: ReadonlyMap<string, Command> = new Map([
  ...Object.entries({ exec, http, restart, scaledown, refresh, replacenode }),
  ...OPERATIONS.map((name) => [name, name === "move" ? move : maintenance(name)] as const),
]);
