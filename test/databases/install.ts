import { cassandraImage } from "@windlass/lab/cassandra-cluster";
import { openSearchImage } from "@windlass/lab/opensearch-cluster";
import { ensurePrograms } from "@windlass/lab/programs";
import { whyNoRealNodes } from "@windlass/lab/real-node-support";

/** Installs the lab, Java, Maven and both databases before any test runs, where the progress can be seen. */
export default async () => {
  if (whyNoRealNodes()) return;
  await ensurePrograms();
  await cassandraImage();
  await openSearchImage();
};
