kernel_gate_library(workflows USES remote)
