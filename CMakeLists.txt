cmake_minimum_required(VERSION 3.22)
project(kernel-gate VERSION 0.1.0 LANGUAGES CXX)

option(KERNEL_GATE_TESTS "Build the unit tests" ON)
option(KERNEL_GATE_WERROR "Treat compiler warnings as errors" OFF)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_FLAGS_RELEASE "-O2")
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
# GCC 12 reports overlaps in std::string concatenation that cannot happen (GCC bug 105329).
add_compile_options(-Wall -Wextra -Wshadow -Wno-missing-field-initializers $<$<CXX_COMPILER_ID:GNU>:-Wno-restrict>
                    $<$<BOOL:${KERNEL_GATE_WERROR}>:-Werror>)

include(cmake/dependencies.cmake)
include(cmake/embed.cmake)

# One library per job. USES are the project's own, whose headers this one's may include; NEEDS stay private.
function(kernel_gate_library name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;USES;NEEDS")
  add_library(${name} STATIC ${arg_SOURCES})
  target_include_directories(${name} PUBLIC ${PROJECT_SOURCE_DIR})
  target_link_libraries(${name} PUBLIC ${arg_USES} PRIVATE fmt::fmt-header-only ${arg_NEEDS})
endfunction()

add_subdirectory(statistics)
add_subdirectory(gate)
add_subdirectory(reporters)

if(KERNEL_GATE_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
