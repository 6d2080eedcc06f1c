cmake_minimum_required(VERSION 3.22)
file(STRINGS pyproject.toml version REGEX "^version = ")
string(REGEX MATCH "[0-9.]+" version "${version}")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS pyproject.toml)
project(kernel-gate VERSION ${version} LANGUAGES CXX)

option(KERNEL_GATE_TESTS "Build the unit tests" ON)
option(KERNEL_GATE_WERROR "Treat compiler warnings as errors" OFF)
set(KERNEL_GATE_REPOSITORY "kernel-gate/kernel-gate" CACHE STRING "Where `init --workflow` says that the action is")

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_FLAGS_RELEASE "-O2")
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
# Most of a file's time goes into the same headers, so a target's files are compiled as one.
option(CMAKE_UNITY_BUILD "Compile the files of each target as one" ON)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)
# GCC 12 reports overlaps in std::string concatenation that cannot happen (GCC bug 105329).
add_compile_options(-Wall -Wextra -Wshadow -Wno-missing-field-initializers $<$<CXX_COMPILER_ID:GNU>:-Wno-restrict>
                    $<$<BOOL:${KERNEL_GATE_WERROR}>:-Werror>)

include(cmake/dependencies.cmake)
include(cmake/embed.cmake)
include(cmake/layers.cmake)

# Lets the target's sources include a text file as a string literal, by its name with ".inc".
function(kernel_gate_string_literal target file)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${file})
  file(READ ${file} content)
  get_filename_component(name ${file} NAME)
  file(CONFIGURE OUTPUT ${name}.inc CONTENT "R\"literal(@content@)literal\"" @ONLY)
  target_include_directories(${target} PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
endfunction()

# Each folder can use only those before it.
foreach(folder statistics gate/result gate/judge gate/system reporters runtime/timer gate/config gate/revision gate/plan
               gate/worker gate/workspace gate/check gate/measure gate/audit gate/profile gate/execute gate/remote
               gate/workflows gate/publish gate/optimize gate/store gate/hosting gate/dashboard gate/mcp gate/cli)
  add_subdirectory(${folder})
endforeach()
foreach(target config plan execute mcp kernel-gate)
  target_compile_definitions(${target} PRIVATE KERNEL_GATE_VERSION="${PROJECT_VERSION}")
endforeach()
# Nothing in these is worth the quarter more that -O2 takes to compile.
foreach(target config plan workspace execute remote workflows publish optimize hosting mcp kernel-gate)
  target_compile_options(${target} PRIVATE $<$<CONFIG:Release>:-O1>)
endforeach()

set(programs bin)
set(notices share/doc/kernel-gate)
if(SKBUILD)
  set(programs ${SKBUILD_SCRIPTS_DIR})
  set(notices ${SKBUILD_METADATA_DIR}/licenses)
endif()
install(TARGETS kernel-gate DESTINATION ${programs})
install(PROGRAMS scripts/prepare-runner.sh DESTINATION ${programs} RENAME kernel-gate-prepare-runner)
install(FILES THIRD_PARTY.md DESTINATION ${notices})

if(KERNEL_GATE_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
