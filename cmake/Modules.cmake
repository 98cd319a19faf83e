# Libraries that the host runtime loads: each is NAME.so in FOLDER, with one exported symbol.
function(ranvier_add_module target name folder)
  add_library(${target} MODULE ${ARGN})
  set_target_properties(${target} PROPERTIES PREFIX "" OUTPUT_NAME ${name} LIBRARY_OUTPUT_DIRECTORY ${folder})
endfunction()

# A plugin sees the SDK and nothing else of the tree.
function(ranvier_add_plugin name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" FOLDER "")
  if(NOT arg_FOLDER)
    set(arg_FOLDER ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/plugins)
  endif()
  ranvier_add_module(plugin_${name} ${name} ${arg_FOLDER} ${arg_UNPARSED_ARGUMENTS})
  target_link_libraries(plugin_${name} PRIVATE ranvier_sdk)
endfunction()

function(ranvier_add_driver scheme)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBRARIES")
  ranvier_add_module(driver_${scheme} ${scheme} ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/drivers ${arg_SOURCES})
  target_link_libraries(driver_${scheme} PRIVATE ${arg_LIBRARIES})
endfunction()
