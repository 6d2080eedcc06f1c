kernel_gate_library(measure USES check judge NEEDS Threads::Threads)
