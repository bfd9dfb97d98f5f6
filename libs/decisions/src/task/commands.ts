import type { Command } from "./command.ts";
import { exec } from "./commands/exec.ts";
import { http } from "./commands/http.ts";
import { restart } from "./commands/restart.ts";

export const COMMANDS: ReadonlyMap<string, Command> = new Map(Object.entries({ exec, http, restart }));
