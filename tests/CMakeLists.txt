find_package(doctest REQUIRED)
add_compile_options(${RANVIER_FEWER_CHECKS})

set(test_plugins ${PROJECT_BINARY_DIR}/test-plugins)
ranvier_add_plugin(instruments plugins/instruments.cpp FOLDER ${test_plugins})
ranvier_add_plugin(factory_user plugins/factory_user.cpp KERNELS plugins/factory_kernels.hpp FOLDER ${test_plugins})
ranvier_add_plugin(chaos plugins/chaos.cpp FOLDER ${test_plugins})
target_include_directories(plugin_chaos PRIVATE ../runtime) # for the table of opcodes
ranvier_add_plugin(floats plugins/floats.cpp FOLDER ${test_plugins})
ranvier_add_plugin(real_units plugins/real_units.cpp FOLDER ${test_plugins})
ranvier_add_plugin(rules plugins/rules.cpp FOLDER ${test_plugins})
ranvier_add_plugin(from_the_future plugins/from_the_future.cpp FOLDER ${test_plugins}/refused)
ranvier_add_plugin(matrix outside/matrix/matrix.cpp FOLDER ${test_plugins})
ranvier_add_plugin(faulty plugins/faulty.cpp FOLDER ${test_plugins}/checked)
foreach(name aborts_on_load missing_symbol throws_on_load)
  ranvier_add_plugin(${name} plugins/unloadable.cpp FOLDER ${test_plugins}/refused)
  target_compile_definitions(plugin_${name} PRIVATE FAULT_${name})
endforeach()
target_link_options(plugin_missing_symbol PRIVATE LINKER:-z,undefs)
ranvier_add_module(driver_counting counting ${PROJECT_BINARY_DIR}/test-drivers/counting plugins/counting_driver.cpp)
target_link_libraries(driver_counting PRIVATE ranvier_core)

set(unit_suites access_cost benchmark_models core_map declarations image_helpers intervals learning microcode outside passes saving threads verifier wiring)
set(device_suites accumulators batches checkpoints clp differential event_inputs examples floats formats gemm keys learning_wiring operators overflow
                  partial_access pooler readback rules session shapes watching with_operators)
list(TRANSFORM unit_suites REPLACE ".+" "unit/\\0.cpp" OUTPUT_VARIABLE unit_sources)
list(TRANSFORM device_suites REPLACE ".+" "devices/\\0.cpp" OUTPUT_VARIABLE device_sources)
add_executable(ranvier-tests support/main.cpp support/random_networks.cpp support/special_shapes.cpp boards/protocol.cpp
                             boards/remote.cpp boards/rows.cpp boards/alone.cpp boards/engine.cpp boards/store.cpp
                             golden/transcript.cpp kernels/gpu_memory.cpp ranks/ranks.cpp boards/ulx3s_chips.cpp ulx3s/cores.cpp
                             ${unit_sources} ${device_sources})
ranvier_merge_folders(ranvier-tests on_boards boards fuzz golden)
ranvier_merge_folders(ranvier-tests on_hosts ranks support)
target_include_directories(ranvier-tests PRIVATE . ../examples)
target_link_libraries(ranvier-tests PRIVATE ranvier_runtime ranvier_step ulx3s_chips ulx3s_engine ranvier_remote doctest::doctest)
target_compile_definitions(ranvier-tests PRIVATE DOCTEST_CONFIG_SUPER_FAST_ASSERTS)
if(NOT RANVIER_SANITIZE)
  target_compile_options(ranvier-tests PRIVATE -Og) # builds much sooner, and the work is in the runtime
else()
  target_compile_options(ranvier-tests PRIVATE -O0)
endif()

set(fuzz_targets fuzz/boards.cpp fuzz/images.cpp fuzz/texts.cpp)
target_sources(ranvier-tests PRIVATE ${fuzz_targets} fuzz/seeded.cpp)
if(RANVIER_FUZZ)
  add_executable(ranvier-fuzz ${fuzz_targets} fuzz/libfuzzer.cpp)
  target_include_directories(ranvier-fuzz PRIVATE .)
  target_link_libraries(ranvier-fuzz PRIVATE ranvier_runtime ranvier_step ranvier_firmware ranvier_remote doctest::doctest
                                             -fsanitize=fuzzer)
  set(loaded arithmetic chaos conv cuba_lif dense graded learning_dense lif memories permanence quantize random
             sp_column symbols)
  list(TRANSFORM loaded PREPEND plugin_)
  add_dependencies(ranvier-fuzz driver_ref factory_cpu ${loaded})
endif()

# What `./dev sanitize-suites` instruments: the suites, the runtime and the emulators.
add_custom_target(suites)
add_dependencies(suites ranvier-tests driver_counting driver_cpu driver_ref)

# The doctest cases of a test that take too long for CI. They become the long test NAME.long, and NAME keeps the rest.
set(long_cases_batches.cpu "random networks*")
set(long_cases_differential.cpu "*share code,*every optimisation off,a large network*,drawn spikes*,many small*,workers that*")
set(long_cases_differential.ref "random*") # differential.cpu runs these networks on ref too
set(long_cases_gemm.cpu "a large layer*")
set(long_cases_keys.cpu "*gives the bits of a network with that value,*keys of its own has the bits*")
set(long_cases_nvrtc "kernels build for one block*,the entry points of a shard*,a pooler*")
set(long_cases_overflow.cpu "random networks stop*")
set(long_cases_readback.cpu "every field width*")

# A command that exits with 77 is reported as skipped.
function(ranvier_add_test name)
  if(DEFINED long_cases_${name} AND ARGV1 STREQUAL ranvier-tests)
    ranvier_add_long_test(${name}.long ${ARGN} --test-case=${long_cases_${name}})
    list(APPEND ARGN --test-case-exclude=${long_cases_${name}})
  endif()
  add_test(NAME ${name} COMMAND ${ARGN} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  # g++ 12's leak checker crashes at random on the thread-local storage of libraries loaded at run time.
  set(python_path ${PROJECT_SOURCE_DIR}/tests/command:${PROJECT_SOURCE_DIR}/tests/boards)
  set(environment RANVIER=$<TARGET_FILE:ranvier> XDG_CACHE_HOME=${PROJECT_BINARY_DIR}/cache PYTHONDONTWRITEBYTECODE=1
                  ASAN_OPTIONS=intercept_tls_get_addr=0 PYTHONPATH=${python_path})
  set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 1500 ENVIRONMENT "${environment}"
                                          FAIL_REGULAR_EXPRESSION "test cases: +0 \\|;Ran 0 tests")
  if(ARGV1 STREQUAL ranvier-tests)
    set_tests_properties(${name} PROPERTIES LABELS suite)
  endif()
endfunction()

# Adds a test that is too long for CI, or needs big tools. Only `./dev test-all` runs it.
function(ranvier_add_long_test name)
  ranvier_add_test(${name} ${ARGN})
  set_tests_properties(${name} PROPERTIES LABELS long TIMEOUT 7200)
endfunction()

function(has_numpy result candidate)
  execute_process(COMMAND ${candidate} -c "import numpy" RESULT_VARIABLE status OUTPUT_QUIET ERROR_QUIET)
  if(NOT status EQUAL 0)
    set(${result} FALSE PARENT_SCOPE)
  endif()
endfunction()
find_program(RANVIER_TEST_PYTHON python3 HINTS /usr/bin VALIDATOR has_numpy REQUIRED)

foreach(suite ${unit_suites} alone board_engine fuzz protocol store transcript ulx3s_chips)
  ranvier_add_test(${suite} ranvier-tests --test-suite=${suite})
endforeach()
foreach(device ref cpu cuda)
  foreach(suite ${device_suites})
    if("${suite}.${device}" MATCHES "^(operators.cpu|gemm.ref|shapes.ref)$") # operators run as they do beside ref
      continue()
    endif()
    ranvier_add_test(${suite}.${device} ranvier-tests ${device} --test-suite=${suite})
  endforeach()
  ranvier_add_test(conformance.${device} ${RANVIER_TEST_PYTHON} tests/command/conformance.py ${device})
endforeach()
foreach(device cpu cuda)
  ranvier_add_test(forgeries.${device} ranvier-tests ${device} --test-suite=forgeries)
  ranvier_add_long_test(differential.${device}.seeds env RANVIER_TEST_SEEDS=200 $<TARGET_FILE:ranvier-tests> ${device}
                        --test-suite=differential)
  ranvier_add_long_test(shapes.${device}.seeds env RANVIER_TEST_SEEDS=100 $<TARGET_FILE:ranvier-tests> ${device}
                        --test-suite=batches,gemm,shapes)
  ranvier_add_long_test(optimisations.${device} ranvier-tests ${device} --test-suite=optimisations)
endforeach()
# Without a compiler, cpu runs its vector interpreter.
ranvier_add_test(no_compiler ranvier-tests cpu --test-suite=accumulators,floats,formats,gemm,learning_wiring,pooler,rules)
ranvier_add_test(no_compiler.random env RANVIER_TEST_SEEDS=4 $<TARGET_FILE:ranvier-tests> cpu --test-suite=differential
                 "--test-case=random programs*,random rules*,currents*,fused*,collectives*")
ranvier_add_long_test(no_compiler.long ranvier-tests cpu
                      --test-suite=checkpoints,clp,event_inputs,keys,overflow,partial_access,readback,session,shapes)
ranvier_add_long_test(no_compiler.seeds env RANVIER_TEST_SEEDS=200 $<TARGET_FILE:ranvier-tests> cpu --test-suite=differential,gemm)
set_property(TEST no_compiler no_compiler.random no_compiler.long no_compiler.seeds APPEND PROPERTY
             ENVIRONMENT RANVIER_CXX=false)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64 AND NOT RANVIER_SANITIZE)
  foreach(processor Nehalem Haswell) # its loops for vectors of 4 and 8 lanes
    ranvier_add_long_test(no_compiler.${processor} sh -c "command -v qemu-x86_64 || exit 77
        RANVIER_CXX=false qemu-x86_64 -cpu ${processor} $<TARGET_FILE:ranvier-tests> cpu \
        --test-suite=accumulators,floats,formats,gemm,pooler,rules")
  endforeach()
endif()
ranvier_add_long_test(float_errors ranvier-tests cpu --test-suite=float_errors)
ranvier_add_test(gpu_memory.cuda ranvier-tests cuda --test-suite=gpu_memory)
ranvier_add_test(command ${RANVIER_TEST_PYTHON} -m unittest discover -s tests/command)
set(brian build-brian/bin/python) # `./dev test-all` puts Brian there
ranvier_add_long_test(brian sh -c "test -x ${brian} && exec ${brian} tests/command/with_brian.py || exit 77")
ranvier_add_test(manual ${RANVIER_TEST_PYTHON} tests/tree/manual.py Names Commands)
ranvier_add_test(manual.firmware ${RANVIER_TEST_PYTHON} tests/tree/manual.py OnFirmware)
ranvier_add_long_test(site sh -c "test -x build-docs/bin/python && exec build-docs/bin/python tests/tree/docs_site.py || exit 77")
ranvier_add_test(layers ${RANVIER_TEST_PYTHON} tests/tree/layers.py)

add_executable(released-program golden/1/program.cpp)
target_link_libraries(released-program PRIVATE ranvier_runtime)
ranvier_add_test(golden ${RANVIER_TEST_PYTHON} tests/golden/released.py Stored Written)
ranvier_add_test(outside_drivers ${RANVIER_TEST_PYTHON} tests/outside/drivers.py)
set(contract_checks opcodes update delivery finish passes random carries steps slices reads writes partial-writes
                    checkpoint overflow features struct-sizes bad)
ranvier_add_test(driver_check.ref ranvier driver check ref ${contract_checks})
ranvier_add_long_test(driver_check.cpu ranvier driver check cpu --threads 2 ${contract_checks})
list(JOIN contract_checks " " contract_words)
ranvier_add_test(driver_check.cuda sh -c
                 "$RANVIER devices | grep -q '^cuda:0 ' || exit 77\n$RANVIER driver check cuda ${contract_words}")
ranvier_add_test(golden.firmware ${RANVIER_TEST_PYTHON} tests/golden/released.py OnFirmware)

foreach(device cpu cuda)
  ranvier_add_test(inspector.${device} ${RANVIER_TEST_PYTHON} tests/inspector/over_http.py ${device})
endforeach()
# `./dev test-all` puts Playwright there.
set(playwright build-browser/bin/python)
ranvier_add_long_test(inspector.browser sh -c "test -x ${playwright} && exec ${playwright} tests/inspector/in_browser.py || exit 77")
if(NOT RANVIER_SANITIZE) # a program built without sanitizers cannot load a library built with them
  ranvier_add_long_test(install ${RANVIER_TEST_PYTHON} tests/outside/projects.py Package)
  ranvier_add_test(authoring ${RANVIER_TEST_PYTHON} tests/outside/projects.py Projects)
  ranvier_add_long_test(authoring.templates ${RANVIER_TEST_PYTHON} tests/outside/projects.py Templates)
  # `./dev python` puts the package there.
  set(python build-python/bin/python)
  ranvier_add_test(python sh -c "test -x ${python} && exec ${python} -m unittest discover -s tests/python || exit 77")
  ranvier_add_long_test(python.firmware sh -c
                        "test -x ${python} && RANVIER_TEST_DEVICE=firmware exec ${python} tests/python/test_model_examples.py Resumed || exit 77")
  set(lava build-lava/bin/python) # `./dev test-all` makes it
  foreach(name arithmetic runs)
    ranvier_add_test(lava.${name} sh -c "test -x ${python} && exec ${python} tests/lava/test_${name}.py || exit 77")
  endforeach()
  ranvier_add_long_test(lava.seeds sh -c
                        "test -x ${python} && RANVIER_TEST_SEEDS=10 exec ${python} tests/lava/test_arithmetic.py Random || exit 77")
  ranvier_add_long_test(lava.cpu sh -c
                        "test -x ${python} && RANVIER_TEST_DEVICE=cpu exec ${python} tests/lava/test_arithmetic.py || exit 77")
  ranvier_add_long_test(lava.its_tests sh -c "test -x ${lava} && exec ${lava} tests/lava/lavas_tests.py || exit 77")
  ranvier_add_long_test(lava.its_tutorials sh -c
                        "test -x ${lava} && exec ${lava} tests/lava/lavas_tutorials.py build-lava/tutorials || exit 77")
  set(kernel build-notebooks/bin/python) # `./dev test-all` makes it
  foreach(part Own PyNN PyTorch)
    string(TOLOWER ${part} name)
    ranvier_add_long_test(notebooks.${name} sh -c "test -x ${kernel} && exec ${kernel} tests/notebooks/run.py ${part} || exit 77")
  endforeach()
  ranvier_add_long_test(brian.python sh -c "test -x ${python} && exec ${python} tests/python/with_brian.py || exit 77")
endif()
ranvier_add_long_test(board_engine.seeds env RANVIER_TEST_SEEDS=200 $<TARGET_FILE:ranvier-tests> --test-suite=board_engine)
ranvier_add_test(board.daemon ${RANVIER_TEST_PYTHON} tests/boards/on_daemon.py)
ranvier_add_test(board.access ${RANVIER_TEST_PYTHON} tests/boards/access.py)
ranvier_add_test(board.live_state ${RANVIER_TEST_PYTHON} tests/boards/live_state.py Daemon)
ranvier_add_long_test(board.live_state.firmware ${RANVIER_TEST_PYTHON} tests/boards/live_state.py Firmware)
ranvier_add_test(board.live_keys ${RANVIER_TEST_PYTHON} tests/boards/live_keys.py OnHost)
ranvier_add_test(board.live_keys.firmware ${RANVIER_TEST_PYTHON} tests/boards/live_keys.py OnFirmware)
ranvier_add_long_test(board.usb ${RANVIER_TEST_PYTHON} tests/boards/on_usb.py Usb)
ranvier_add_long_test(board.usb.long ${RANVIER_TEST_PYTHON} tests/boards/on_usb.py Long)
ranvier_add_test(board.stm32f405 ${RANVIER_TEST_PYTHON} tests/boards/on_firmware.py Stm32)
ranvier_add_test(board.mps2-an500 ${RANVIER_TEST_PYTHON} tests/boards/on_firmware.py CortexM7)
ranvier_add_long_test(board.renode.stm32f405 ${RANVIER_TEST_PYTHON} tests/boards/on_renode.py WeAct)
ranvier_add_long_test(board.renode.nucleo-f446re ${RANVIER_TEST_PYTHON} tests/boards/on_renode.py Nucleo)
ranvier_add_long_test(board.firmware.long ${RANVIER_TEST_PYTHON} tests/boards/on_firmware.py Long)
ranvier_add_long_test(board.mps2-an500.long ${RANVIER_TEST_PYTHON} tests/boards/on_firmware.py CortexM7Long)
ranvier_add_test(board.ulx3s ${RANVIER_TEST_PYTHON} tests/boards/on_ulx3s.py Short)
foreach(part System Networks Drawn Conformance Bitstream)
  string(TOLOWER ${part} name)
  ranvier_add_long_test(board.ulx3s.${name} ${RANVIER_TEST_PYTHON} tests/boards/on_ulx3s.py ${part})
endforeach()
ranvier_add_long_test(board.ulx3s.clp ${RANVIER_TEST_PYTHON} tests/inspector/over_ulx3s.py)
set_tests_properties(board.mps2-an500 board.usb board.usb.long board.firmware.long differential.cpu PROPERTIES
                     COST 100) # the longest go first
set_tests_properties(board.daemon board.stm32f405 conformance.cpu readback.cpu PROPERTIES COST 50)
set_tests_properties(watching.cpu PROPERTIES DEPENDS checkpoints.cpu) # which compiles the same networks

add_executable(link-bench benchmarks/link.cpp)
target_link_libraries(link-bench PRIVATE ranvier_runtime ranvier_gadget ranvier_usb)
add_executable(one-step-bench benchmarks/one_step.cpp)
target_link_libraries(one-step-bench PRIVATE ranvier_runtime)
add_executable(watch-bench benchmarks/watch.cpp)
target_link_libraries(watch-bench PRIVATE ranvier_inspector)
ranvier_add_plugin(benchmark_neurons benchmarks/neurons.cpp FOLDER ${PROJECT_BINARY_DIR}/benchmark-plugins)
set_target_properties(plugin_benchmark_neurons PROPERTIES EXCLUDE_FROM_ALL ON) # models.py builds it
if(RANVIER_SANITIZE) # no test runs them
  set_target_properties(link-bench one-step-bench watch-bench PROPERTIES EXCLUDE_FROM_ALL ON)
endif()

find_program(RANVIER_ARM_CXX aarch64-linux-gnu-g++)
if(RANVIER_ARM_CXX)
  target_sources(ranvier-tests PRIVATE kernels/arm.cpp)
  ranvier_add_test(arm ranvier-tests --test-suite=arm)
else()
  ranvier_add_test(arm sh -c "exit 77")
endif()

ranvier_add_long_test(arm.run tests/kernels/on-arm)

if(RANVIER_HAS_CUDA)
  target_sources(ranvier-tests PRIVATE kernels/nvrtc.cpp)
  target_link_libraries(ranvier-tests PRIVATE ranvier_factory_sources)
  ranvier_add_test(nvrtc ranvier-tests --test-suite=nvrtc)
else()
  ranvier_add_test(nvrtc sh -c "exit 77")
endif()

add_subdirectory(export)
add_subdirectory(nir)
add_subdirectory(platforms)
add_subdirectory(pynn)
add_subdirectory(ranks)

include(ulx3s/cores.cmake)
