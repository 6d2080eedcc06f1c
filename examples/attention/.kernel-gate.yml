runtimes: [pytorch_eager, torch_compile, cuda_graphs]
workloads:
  - path: attention.py
    cases:
      short: {length: 128}
