import * as Settings from "@windlass/controller/settings";

const INT32_MAX = 2_147_483_647;

export const planSettings = {
  namespaces: Settings.namespacesSetting("WINDLASS_PLAN_NAMESPACES"),
  exclusiveHoldsAll: Settings.booleanSetting("WINDLASS_PLAN_EXCLUSIVE_HOLDS_ALL", false),
  pollIntervalMs: Settings.durationSetting("WINDLASS_PLAN_POLL_INTERVAL", "15m", "100ms"),
  channelTimeoutMs: Settings.durationSetting("WINDLASS_PLAN_CHANNEL_TIMEOUT", "10s", "100ms"),
  deadlineSeconds: Settings.integerSetting("WINDLASS_PLAN_JOB_DEADLINE_SECONDS", 900, 0, INT32_MAX),
  maxDeadlineSeconds: Settings.integerSetting("WINDLASS_PLAN_JOB_MAX_DEADLINE_SECONDS", 0, 0, INT32_MAX),
  backoffLimit: Settings.integerSetting("WINDLASS_PLAN_JOB_BACKOFF_LIMIT", 2, 0, 10_000),
  ttlSeconds: Settings.integerSetting("WINDLASS_PLAN_JOB_TTL_SECONDS", 900, 0, INT32_MAX),
  privileged: Settings.booleanSetting("WINDLASS_PLAN_JOB_PRIVILEGED", true),
  pullPolicy: Settings.choiceSetting("WINDLASS_PLAN_JOB_PULL_POLICY", "IfNotPresent", [
    "Always",
    "IfNotPresent",
    "Never",
  ]),
  podReplacementPolicy: Settings.choiceSetting("WINDLASS_PLAN_JOB_POD_REPLACEMENT_POLICY", "TerminatingOrFailed", [
    "TerminatingOrFailed",
    "Failed",
  ]),
};

export type PlanSettings = Settings.Values<typeof planSettings>;
