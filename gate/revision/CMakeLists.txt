kernel_gate_library(revision USES config NEEDS with_toml11)
