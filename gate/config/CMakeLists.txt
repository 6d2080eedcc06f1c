kernel_gate_library(config
  SOURCES base_policy.cpp config_reader.cpp matrix.cpp node.cpp runtimes.cpp scalars.cpp settings.cpp yaml.cpp
  USES system NEEDS with_yaml_cpp nlohmann_json::nlohmann_json)

# One line for each of the shim's runtimes, from the FILES and DEVICE that its module declares.
file(GLOB modules CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/gate/worker/shim/kernel_gate_shim/runtimes/[a-z]*.py)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${modules})
set(traits "")
foreach(module IN LISTS modules)
  set(FILES ".py")
  set(DEVICE "automatic")
  file(STRINGS ${module} declarations REGEX "^(FILES|DEVICE) = ")
  foreach(declaration IN LISTS declarations)
    string(REGEX MATCH "^([A-Z]+) = \"(.*)\"" _ "${declaration}")
    set(${CMAKE_MATCH_1} "${CMAKE_MATCH_2}")
  endforeach()
  get_filename_component(name ${module} NAME_WE)
  string(APPEND traits "{\"${name}\", \"${FILES}\", Device::${DEVICE}},\n")
endforeach()
file(CONFIGURE OUTPUT runtime_traits.inc CONTENT "${traits}")
target_include_directories(config PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
