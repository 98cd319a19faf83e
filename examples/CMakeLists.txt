add_compile_options(${RANVIER_FEWER_CHECKS})

add_executable(clp-demo clp/demo.cpp)
target_link_libraries(clp-demo PRIVATE ranvier_runtime)

add_subdirectory(plugins)
