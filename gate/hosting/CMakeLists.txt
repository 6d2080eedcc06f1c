kernel_gate_library(hosting USES store optimize publish NEEDS with_sodium Threads::Threads)
