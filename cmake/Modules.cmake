include(${CMAKE_CURRENT_LIST_DIR}/Plugin.cmake)

function(ranvier_add_driver scheme)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBRARIES")
  ranvier_add_module(driver_${scheme} ${scheme} ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/drivers ${arg_SOURCES})
  target_link_libraries(driver_${scheme} PRIVATE ${arg_LIBRARIES})
endfunction()
