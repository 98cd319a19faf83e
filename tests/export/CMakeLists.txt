# `ranvier export`, on the host and on emulated processors. A test that lacks a compiler or an emulator is skipped.
add_executable(draw-networks draw_networks.cpp ../support/random_networks.cpp)
target_include_directories(draw-networks PRIVATE ..)
target_link_libraries(draw-networks PRIVATE ranvier_runtime doctest::doctest)
target_compile_options(draw-networks PRIVATE -O0)
ranvier_merge_folders(draw-networks drawing export support)
ranvier_add_plugin(small_chaos small_chaos.cpp FOLDER ${test_plugins})
target_include_directories(plugin_small_chaos PRIVATE ../../runtime) # for the table of opcodes

set(bits ${RANVIER_TEST_PYTHON} tests/export/bits.py)
ranvier_add_test(export.interface ${RANVIER_TEST_PYTHON} tests/export/interface.py)
ranvier_add_test(export.host env RANVIER_TEST_SEEDS=1 ${bits} host Conformance Rules Delivery
                 Random.test_programs_on_small_values)
ranvier_add_test(export.sanitizers ${bits} sanitizers Floats)
ranvier_add_test(export.cortex-m4 ${bits} cortex-m4 Floats.test_models_in_real_units Rules.test_rewiring
                 Delivery.test_dense_rows_of_each_width_with_any_number_of_spikes)
foreach(processor sanitizers host-fast clang cortex-m4 cortex-m0 rv32imac rv32imafc avr)
  ranvier_add_long_test(export.${processor}.long env RANVIER_TEST_SEEDS=12 ${bits} ${processor})
endforeach()
ranvier_add_long_test(export.arduino ${RANVIER_TEST_PYTHON} tests/export/arduino.py)
