// Preloaded into a service, to put its wall clock CLOCK_OFFSET_MS ahead.
const TrueDate = Date;
const now = () => TrueDate.now() + Number(process.env.CLOCK_OFFSET_MS);

globalThis.Date = new Proxy(TrueDate, {
  construct: (_, args, target) => Reflect.construct(TrueDate, args.length > 0 ? args : [now()], target),
  get: (_, key) => (key === "now" ? now : TrueDate[key]),
});
