import * as Cause from "effect/Cause";
import * as Layer from "effect/Layer";
import * as Logger from "effect/Logger";
import * as References from "effect/References";
import pino from "pino";

export const LOG_LEVELS = ["debug", "info", "warn", "error"] as const;
export type LogLevel = (typeof LOG_LEVELS)[number];

const EFFECT_LEVELS = { debug: "Debug", info: "Info", warn: "Warn", error: "Error" } as const;

/** Sends Effect's logs through pino: one JSON object a line, on standard output. */
export const loggingLayer = (service: string, level: LogLevel): Layer.Layer<never> => {
  const log = pino(
    {
      level,
      base: { service },
      timestamp: pino.stdTimeFunctions.isoTime,
      formatters: { level: (label) => ({ level: label }) },
    },
    pino.destination({ sync: true }),
  );
  const logger = Logger.make(({ logLevel, message, cause, fiber }) => {
    const method = LOG_LEVELS.find((name) => EFFECT_LEVELS[name] === logLevel) ?? "error";
    const error = cause.reasons.length > 0 ? Cause.pretty(cause) : undefined;
    log[method]({ ...fiber.getRef(References.CurrentLogAnnotations), error }, [message].flat().join(" "));
  });
  return Layer.merge(Logger.layer([logger]), Layer.succeed(References.MinimumLogLevel, EFFECT_LEVELS[level]));
};
