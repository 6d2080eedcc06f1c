self-hosted-runner:
  labels: [kernel-gate, gpu]
