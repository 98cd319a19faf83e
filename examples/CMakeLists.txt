add_compile_options(${RANVIER_FEWER_CHECKS})

add_executable(clp-demo clp/demo.cpp)
target_link_libraries(clp-demo PRIVATE ranvier_runtime)

# All that `./dev demo` builds: the program, its network's plugins, and the drivers among which `auto` chooses.
set(demo_modules plugin_clp plugin_clp_rule plugin_dense plugin_sparse driver_cpu driver_usb)
if(TARGET driver_cuda)
  list(APPEND demo_modules driver_cuda)
endif()
add_custom_target(demo)
add_dependencies(demo clp-demo ${demo_modules})

if(RANVIER_DEMO_ONLY)
  return()
endif()

add_subdirectory(plugins)
