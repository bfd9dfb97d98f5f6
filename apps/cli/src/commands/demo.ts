import { Command } from "effect/cli";
import { action } from "../action.ts";
import { runDemo } from "../demo/demo.ts";
import { switchFlag } from "../flags.ts";

const flags = {
  keep: switchFlag("keep", "Leave the lab up afterwards, and print how to reach it with kubectl."),
  simulated: switchFlag("simulated", "Use simulated nodes even where real ones can run."),
};

export const demo = Command.make("demo", flags, (options) => action((signal) => runDemo(options, signal))).pipe(
  Command.withDescription("Run maintenance on a database in a throw-away cluster. It touches no cluster of yours."),
);
