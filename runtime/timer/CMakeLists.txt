# Loaded into the user's interpreter, so it exports its C interface and nothing else.
add_library(timer MODULE
  cpu_block.cpp cubin.cpp cuda_driver.cpp gpu_block.cpp gpu_state.cpp library_pages.cpp
  line_tracer.cpp memory_layout.cpp scramble.cpp timer.cpp trace_store.cpp traced_block.cpp)
if(cupti_header_dir)
  target_sources(timer PRIVATE cupti_collector.cpp cupti_counters.cpp cupti_kernels.cpp cupti_library.cpp
                               cupti_trace.cpp)
else()
  target_sources(timer PRIVATE cupti_absent.cpp)
endif()
target_link_libraries(timer PRIVATE system with_cupti_headers ${CMAKE_DL_LIBS})
target_link_options(timer PRIVATE -s -static-libstdc++ -static-libgcc LINKER:--gc-sections,--no-undefined
                    "LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map")
target_compile_options(timer PRIVATE -fopenmp-simd)
kernel_gate_layer(timer system)
