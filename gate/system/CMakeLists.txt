kernel_gate_library(system
  SOURCES affinity.cpp captured_log.cpp descriptor.cpp environment.cpp files.cpp git.cpp hash.cpp interrupt.cpp
          keeper.cpp machine.cpp process.cpp process_tree.cpp scratch.cpp text.cpp
  USES result NEEDS with_xxhash)
