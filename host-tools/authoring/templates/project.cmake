cmake_minimum_required(VERSION 3.25)
project(my_model LANGUAGES CXX)

# The hint is the Ranvier that wrote this project. CMAKE_PREFIX_PATH chooses another.
find_package(Ranvier REQUIRED HINTS @home@)
ranvier_add_plugin(my_model my_model.cpp@kernels@)

enable_testing()
add_executable(test_my_model my_model_test.cpp)
target_link_libraries(test_my_model PRIVATE Ranvier::runtime)
set(library_and_network $<TARGET_FILE:plugin_my_model> ${PROJECT_SOURCE_DIR}/network.toml)
add_test(NAME behaviour COMMAND test_my_model ${library_and_network})
add_test(NAME check COMMAND Ranvier::ranvier plugin check ${library_and_network})
