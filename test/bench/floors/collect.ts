// Lists the dependents and deletes each, as many at once as the collector does.
import { atOnce } from "../at-once.ts";
import { serve } from "./serve.ts";

await serve(async (api, { path, labelSelector }) => {
  await atOnce(32, await api.list(path, { labelSelector }), ({ metadata }) => api.delete(`${path}/${metadata.name}`));
});
