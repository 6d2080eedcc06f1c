build: python save_models.py
batch_sizes: [8]
workloads:
  - mlp.onnx   # under onnxruntime
  - mlp.pt2    # under libtorch
