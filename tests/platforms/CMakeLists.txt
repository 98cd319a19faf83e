# Other machines than this one: their compilers, libraries and GPUs.
ranvier_add_test(platforms.cpu ${RANVIER_TEST_PYTHON} tests/platforms/machines.py Cache Compilers)

get_directory_property(demo_modules DIRECTORY ../../examples DEFINITION demo_modules)
list(TRANSFORM demo_modules REPLACE ".+" "$<TARGET_FILE:\\0>")
ranvier_add_test(platforms.demo ${RANVIER_TEST_PYTHON} tests/platforms/demo.py $<TARGET_FILE:clp-demo>
                 $<TARGET_FILE:ranvier_runtime> ${demo_modules})

if(RANVIER_HAS_CUDA)
  add_library(mock_libcuda SHARED mock_libcuda.cpp)
  set_target_properties(mock_libcuda PROPERTIES OUTPUT_NAME cuda SOVERSION 1)
  target_link_libraries(mock_libcuda PRIVATE CUDA::toolkit)
  ranvier_add_test(platforms.mock_gpu ${RANVIER_TEST_PYTHON} tests/platforms/machines.py FailingGpu)
  set_property(TEST platforms.mock_gpu APPEND PROPERTY ENVIRONMENT LD_LIBRARY_PATH=${CMAKE_CURRENT_BINARY_DIR})
else()
  ranvier_add_test(platforms.mock_gpu sh -c "exit 77")
endif()

# CI leaves the slowest tests out of its run under the sanitizers.
ranvier_add_long_test(platforms.sanitizers ./dev sanitize)
set_tests_properties(platforms.sanitizers PROPERTIES RUN_SERIAL ON)

ranvier_add_long_test(platforms.oldest_compiler ${RANVIER_TEST_PYTHON} tests/platforms/machines.py OldestCompiler)
foreach(name debian13 like-ubuntu24.04 clang newest-libraries)
  ranvier_add_long_test(platforms.${name} ${RANVIER_TEST_PYTHON} tests/platforms/toolchains.py ${name})
  set_tests_properties(platforms.${name} PROPERTIES RUN_SERIAL ON) # each is a parallel build
endforeach()

# `./dev test-all` builds the portable wheel for the first three.
foreach(name debian12 debian13 glibc2.28 git)
  ranvier_add_long_test(wheel.${name} ${RANVIER_TEST_PYTHON} tests/platforms/wheels.py ${name})
endforeach()
set_tests_properties(wheel.git PROPERTIES RUN_SERIAL ON)
