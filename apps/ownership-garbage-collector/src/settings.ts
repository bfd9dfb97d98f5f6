import { durationSetting, integerSetting, type Values } from "@windlass/controller/settings";

export const settingsTable = {
  releaseDelayMs: durationSetting("WINDLASS_RELEASE_DELAY", "10s", "0s"),
  readTimeoutMs: durationSetting("WINDLASS_READ_TIMEOUT", "15s", "100ms"),
  deleteConcurrency: integerSetting("WINDLASS_DELETE_CONCURRENCY", 32, 1, 256),
};

export type Settings = Values<typeof settingsTable>;
