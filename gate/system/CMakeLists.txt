kernel_gate_library(system USES result NEEDS with_curl_headers with_seccomp with_xxhash)
target_link_libraries(system PUBLIC nlohmann_json::nlohmann_json)
# The timer calls these, and must not bring the rest into the user's process.
set_source_files_properties(descriptor.cpp files.cpp hash.cpp interrupt.cpp process_tree.cpp text.cpp
                            PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
