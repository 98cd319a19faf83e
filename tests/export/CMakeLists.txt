# `ranvier export`, on the host and on emulated processors. A test that lacks a compiler or an emulator is skipped.
add_executable(draw-networks draw_networks.cpp ../support/random_networks.cpp)
target_include_directories(draw-networks PRIVATE ..)
target_link_libraries(draw-networks PRIVATE ranvier_runtime doctest::doctest)
target_compile_definitions(draw-networks PRIVATE DOCTEST_CONFIG_DISABLE)
target_compile_options(draw-networks PRIVATE -O0 -Wno-unused-parameter) # which those of disabled assertions are
ranvier_merge_folders(draw-networks drawing export support)
