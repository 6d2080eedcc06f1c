find_package(GTest REQUIRED)
include(GoogleTest)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *_test.cpp)
add_executable(unit_tests ${sources})
target_compile_options(unit_tests PRIVATE -O0)  # The time goes into compiling them, not into running them.
target_link_libraries(unit_tests PRIVATE dashboard mcp with_fmt GTest::gtest_main)
gtest_discover_tests(unit_tests DISCOVERY_MODE PRE_TEST)

add_executable(simulation benchmarks/simulation.cpp)
target_link_libraries(simulation PRIVATE dashboard with_fmt)

add_executable(describe_cubin runtime/describe_cubin.cpp ${PROJECT_SOURCE_DIR}/runtime/timer/cubin.cpp)
target_link_libraries(describe_cubin PRIVATE system)
