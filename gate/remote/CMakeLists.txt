kernel_gate_library(remote USES execute NEEDS with_cereal with_sodium)
