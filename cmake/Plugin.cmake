# Libraries that the runtime loads. Outside projects get this file from find_package(Ranvier).

# Builds FOLDER/NAME.so. It exports only its entry: a library that exports the standard library's templates can
# never be unloaded, and so never be rebuilt and loaded again.
function(ranvier_add_module target name folder)
  add_library(${target} MODULE ${ARGN})
  set_target_properties(${target} PROPERTIES PREFIX "" OUTPUT_NAME ${name} LIBRARY_OUTPUT_DIRECTORY ${folder}
                                             CXX_VISIBILITY_PRESET hidden)
  target_link_options(${target} PRIVATE LINKER:--version-script=${CMAKE_CURRENT_FUNCTION_LIST_DIR}/exports.map
                      LINKER:--no-undefined)
  set_property(GLOBAL APPEND PROPERTY RANVIER_MODULES ${target})
endfunction()

# Puts the text of a file of kernels into a target, for a GPU to compile when it loads them.
function(ranvier_keep_kernel_source target file)
  cmake_path(ABSOLUTE_PATH file NORMALIZE)
  file(READ ${file} text)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${file})
  set(folder ${CMAKE_CURRENT_BINARY_DIR}/kernel-source/${target})
  file(WRITE ${folder}.new "R\"kernel_source(${text})kernel_source\"\n")
  file(MAKE_DIRECTORY ${folder})
  file(COPY_FILE ${folder}.new ${folder}/ranvier_kernel_source.inc ONLY_IF_DIFFERENT)
  target_include_directories(${target} PRIVATE ${folder})
  target_compile_definitions(${target} PRIVATE RANVIER_HAS_KERNEL_SOURCE)
endfunction()

# ranvier_add_plugin(NAME SOURCE... [KERNELS header] [FOLDER folder]) makes the target plugin_NAME, which builds NAME.so.
function(ranvier_add_plugin name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "FOLDER;KERNELS" "")
  if(NOT arg_FOLDER AND RANVIER_PLUGIN_FOLDER)
    set(arg_FOLDER ${RANVIER_PLUGIN_FOLDER})
  elseif(NOT arg_FOLDER)
    set(arg_FOLDER ${CMAKE_CURRENT_BINARY_DIR})
  endif()
  ranvier_add_module(plugin_${name} ${name} ${arg_FOLDER} ${arg_UNPARSED_ARGUMENTS})
  target_link_libraries(plugin_${name} PRIVATE Ranvier::sdk)
  if(arg_KERNELS)
    ranvier_keep_kernel_source(plugin_${name} ${arg_KERNELS})
  endif()
  # Rows are made by the plugin's own code. A fused multiply-add would make its constants depend on the host.
  target_compile_options(plugin_${name} PRIVATE $<$<CONFIG:>:-O2> -ffp-contract=off)
endfunction()

# ranvier_add_driver(SCHEME SOURCES source... [LIBRARIES library...]) makes the target driver_SCHEME, which builds
# SCHEME.so in RANVIER_DRIVER_FOLDER if that is set, and otherwise in the current build folder. Sources may be C or C++.
function(ranvier_add_driver scheme)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBRARIES")
  if(arg_UNPARSED_ARGUMENTS OR NOT arg_SOURCES)
    message(FATAL_ERROR "Write ranvier_add_driver(${scheme} SOURCES source... [LIBRARIES library...])")
  endif()
  if(NOT RANVIER_DRIVER_FOLDER)
    set(RANVIER_DRIVER_FOLDER ${CMAKE_CURRENT_BINARY_DIR})
  endif()
  ranvier_add_module(driver_${scheme} ${scheme} ${RANVIER_DRIVER_FOLDER} ${arg_SOURCES})
  target_link_libraries(driver_${scheme} PRIVATE Ranvier::abi ${arg_LIBRARIES})
  target_compile_options(driver_${scheme} PRIVATE $<$<CONFIG:>:-O2>)
endfunction()
