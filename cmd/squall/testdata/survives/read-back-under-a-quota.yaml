# A subscription that has been read to its end gets the markers of the others.
# Unless it goes on taking those, its backlog blocks the ones that are still to come.
format: 1
scenario: geo
settings:
  run: {length: 1s, ops: 10, unusual: "off"}
  network: {cross-rack: 100ms, same-rack: 5ms}
  queue: {topics: 3, prefetch: 1, explorer: "off"}
  topic: {quota-bytes: 1, quota-policy: block, partitions: 0, ttl: 0s}
  broker: {buffer-bytes: 1, count: 1}
  coord.servers: 1
reach: [broker/blocked-producers]
steps: []
