kernel_gate_library(pipeline
  SOURCES compare.cpp config_files.cpp doctor.cpp failures.cpp first_calls.cpp plan.cpp sampling.cpp servers.cpp
          starter_config.cpp workspace.cpp
  USES measure check judge NEEDS Threads::Threads with_boost)
target_compile_definitions(pipeline PUBLIC KERNEL_GATE_VERSION="${PROJECT_VERSION}")
