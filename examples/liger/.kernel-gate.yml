runtimes: [triton]
dtypes: [bfloat16]
batch_sizes: [8]
workloads:
  - path: liger_rms_norm.py
    cases:
      forward: {backward: false}
      backward: {backward: true}
