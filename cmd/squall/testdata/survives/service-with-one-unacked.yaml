# The broker sends a pod nothing more while it holds one message, so the drill must not wait for a second.
format: 1
scenario: queue
settings:
  run: {length: 1s, ops: 2, unusual: "off"}
  cluster.bottleneck: none
  service: {pods: 1, partitions: 0, explorer: "on"}
  broker.consumer-unacked: 1
reach: [queues/lease-ran-out]
steps: []
