// Turns successive answers of /stats, which counts from the server's start, into what happened
// between them. A value that is not known is undefined, and leaves a gap in its chart.

const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);
const refusedOf = (stats) => sum(Object.values(stats.rejected));

function bucketsBetween(before, after) {
  const earlier = new Map(before.buckets.map((bucket) => [bucket.above, bucket.count]));
  return after.buckets
    .map((bucket) => ({ ...bucket, count: bucket.count - (earlier.get(bucket.above) ?? 0) }))
    .filter((bucket) => bucket.count > 0);
}

// Takes a bucket's durations to be evenly spread, as Prometheus does.
function percentile(buckets, share) {
  let rank = share * sum(buckets.map((bucket) => bucket.count));
  for (const { above, up_to, count } of buckets) {
    if (rank <= count) return above + (((up_to ?? above) - above) * rank) / count;
    rank -= count;
  }
  return undefined;
}

function percentilesBetween(before, after) {
  const buckets = bucketsBetween(before, after);
  return {
    p50: percentile(buckets, 0.5),
    p90: percentile(buckets, 0.9),
    p99: percentile(buckets, 0.99),
  };
}

function changeBetween(before, after) {
  // The server's clock, so that a late answer does not look like a change of rate.
  const seconds = after.uptime_seconds - before.uptime_seconds;
  const rate = (read) => (read(after) - read(before)) / seconds;
  return {
    served: rate((stats) => stats.requests),
    refused: rate(refusedOf),
    echoed: rate((stats) => stats.echo_blocks + stats.datagrams.echoed),
    accepted: rate((stats) => stats.accepted),
    wait: percentilesBetween(before.queue_wait_seconds, after.queue_wait_seconds),
    handler: percentilesBetween(before.handler_seconds, after.handler_seconds),
  };
}

// `before` and `after` are undefined where the server did not answer.
function makeSample(time, before, after) {
  const sameRun =
    before && after && after.uptime_seconds > before.uptime_seconds &&
    after.requests >= before.requests;
  return {
    time,
    depth: after?.queue_depth,
    limit: after?.queue_limit,
    threads: after?.threads,
    connections: after?.connections,
    ...(sameRun ? changeBetween(before, after) : {}),
  };
}
