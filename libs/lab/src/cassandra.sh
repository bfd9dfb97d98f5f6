#!/bin/sh
# Installed in the image as `cassandra` and as `nodetool`: the Maven artifact has the classes, but no scripts.
#   ADDRESSES                   every member's lasting address, by ordinal
#   JMX_USERNAME, JMX_PASSWORD  the one JMX account
set -eu
java="/jre/bin/java -XX:+UseSerialGC -XX:TieredStopAtLevel=1 -XX:-UsePerfData -cp /cassandra/lib/*"
java="$java -XX:+UnlockDiagnosticVMOptions -XX:-BytecodeVerificationRemote"
for package in java.io java.lang java.lang.reflect java.math java.net java.nio java.util java.util.concurrent \
  java.util.concurrent.atomic jdk.internal.loader jdk.internal.misc jdk.internal.ref jdk.internal.reflect sun.nio.ch; do
  java="$java --add-opens java.base/$package=ALL-UNNAMED"
done
for package in java.rmi/sun.rmi.registry java.rmi/sun.rmi.server java.management/com.sun.jmx.remote.security \
  java.management.rmi/com.sun.jmx.remote.internal.rmi jdk.management/com.sun.management.internal; do
  java="$java --add-opens $package=ALL-UNNAMED"
done
java="$java -Dlogback.configurationFile=/tmp/logback.xml -Dcassandra.config=file:///tmp/cassandra.yaml"
set -f

if [ "${0##*/}" = nodetool ]; then
  java="$java -Xms128m -Xmx128m -Xlog:disable -DLEVEL=ERROR"
  tool=org.apache.cassandra.tools.NodeTool
  # Loading classes is most of a short call's cost, so a member's first `status` leaves an archive of them.
  archive=/data/nodetool.jsa
  if [ -e $archive ]; then
    shared=-XX:SharedArchiveFile=$archive
  else
    case " $* " in *" status "*) making=$archive.$$ ;; esac
  fi
  [ "${making-}" ] || exec $java ${shared-} $tool "$@"
  $java "-XX:ArchiveClassesAtExit=$making" $tool "$@"
  exec mv "$making" $archive
fi

ordinal=${HOSTNAME##*-}
address=$(echo "$ADDRESSES" | cut -d, -f$((ordinal + 1)))
# Fixed tokens, spread evenly, let every member start at once, with no bootstrap.
members=$(echo "$ADDRESSES" | tr , '\n' | wc -l)
token=$(((2 * ordinal - members + 1) * (9223372036854775807 / members)))

cat >/tmp/logback.xml <<'END'
<configuration>
  <appender name="out" class="ch.qos.logback.core.ConsoleAppender">
    <encoder><pattern>%d{HH:mm:ss} %level %msg%n</pattern></encoder>
  </appender>
  <root level="${LEVEL}"><appender-ref ref="out"/></root>
</configuration>
END
cat >/tmp/cassandra.yaml <<END
cluster_name: lab
partitioner: org.apache.cassandra.dht.Murmur3Partitioner
endpoint_snitch: SimpleSnitch
num_tokens: 1
initial_token: "$token"
auto_bootstrap: false
seed_provider:
  - class_name: org.apache.cassandra.locator.SimpleSeedProvider
    parameters: [{seeds: "$ADDRESSES"}]
listen_address: $(hostname -i)
broadcast_address: $address
rpc_address: 0.0.0.0
broadcast_rpc_address: $address
commitlog_sync: batch
commitlog_segment_size: 4MiB
commitlog_total_space: 64MiB
file_cache_enabled: false
auto_snapshot: false
stream_entire_sstables: false
read_request_timeout: 20s
range_request_timeout: 20s
write_request_timeout: 10s
phi_convict_threshold: 12
END
(umask 077 && echo "$JMX_USERNAME $JMX_PASSWORD" >/tmp/jmx.password)

# A decommission waits for the longer of the ring delay and the batch log's timeout before it streams.
exec $java -Xms384m -Xmx384m -DLEVEL=INFO "-javaagent:$(find /cassandra/lib -name 'jamm-*.jar')" \
  -Djdk.attach.allowAttachSelf=true -Djava.net.preferIPv4Stack=true -Dcassandra-foreground=yes \
  -Dcassandra.storagedir=/data -Dcassandra.triggers_dir=/tmp -Dcassandra.jmx.local.port=7199 \
  -Dcom.sun.management.jmxremote.authenticate=true -Dcom.sun.management.jmxremote.password.file=/tmp/jmx.password \
  -Dcassandra.ring_delay_ms=5000 -Dcassandra.skip_wait_for_gossip_to_settle=0 -Dcassandra.shutdown_announce_in_ms=500 \
  -Dcassandra.batchlog.replay_timeout_in_ms=5000 org.apache.cassandra.service.CassandraDaemon
