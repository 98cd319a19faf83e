add_library(ranvier_reference STATIC reference/interpreter.cpp reference/machine.cpp reference/synapse_passes.cpp)
target_include_directories(ranvier_reference PUBLIC .)
target_link_libraries(ranvier_reference PUBLIC ranvier_core)
target_compile_options(ranvier_reference PRIVATE $<$<BOOL:${RANVIER_SANITIZE}>:-O2>) # most tests wait for it

# From an image to the source of its step. A new file of these folders needs no line here.
file(GLOB ir_sources CONFIGURE_DEPENDS ir/*.cpp emitter/*.cpp)
file(GLOB format_sources CONFIGURE_DEPENDS formats/*.cpp formats/*/*.cpp)
file(GLOB pass_sources CONFIGURE_DEPENDS passes/*.cpp)
file(GLOB target_sources CONFIGURE_DEPENDS targets/*.cpp targets/*/description.cpp targets/interpreter/*.cpp)
foreach(unit ir format pass target)
  set_source_files_properties(${${unit}_sources} PROPERTIES UNITY_GROUP ${unit})
endforeach()
add_library(ranvier_step STATIC ${ir_sources} ${format_sources} ${pass_sources} ${target_sources})
target_link_libraries(ranvier_step PUBLIC ranvier_reference ranvier_support)
file(GLOB device_files CONFIGURE_DEPENDS device/* formats/*/device/*)
ranvier_embed(ranvier_step device_files ${device_files} ../runtime/core/arithmetic.hpp ../runtime/core/kernel.hpp
              ../runtime/core/philox.hpp)

add_library(ranvier_cpu STATIC targets/cpu/cpu_engine.cpp targets/cpu/native.cpp)
target_link_libraries(ranvier_cpu PUBLIC ranvier_step PRIVATE ${CMAKE_DL_LIBS})

file(GLOB vector_sources CONFIGURE_DEPENDS targets/interpreter/vector/*.cpp targets/interpreter/vector/formats/*.cpp)
add_library(ranvier_vector STATIC ${vector_sources})
target_link_libraries(ranvier_vector PUBLIC ranvier_step)
target_compile_options(ranvier_vector PRIVATE ${RANVIER_KERNEL_OPTIONS})
# Its SIMD loops are compiled once for each set of instructions, and the processor picks one.
set(simd_sets baseline)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64" AND RANVIER_KERNEL_OPTIONS)
  list(APPEND simd_sets avx2 avx512)
  set(simd_options_avx2 -O2 -mavx2)
  set(simd_options_avx512 -O2 -mavx512f -mavx512bw -mavx512dq -mavx512vl)
  target_compile_definitions(ranvier_vector PRIVATE RANVIER_HAS_AVX_LOOPS)
endif()
foreach(set ${simd_sets})
  add_library(ranvier_simd_${set} OBJECT targets/interpreter/vector/simd/simd_loops.cpp)
  set_target_properties(ranvier_simd_${set} PROPERTIES RANVIER_APART ON)
  target_link_libraries(ranvier_simd_${set} PRIVATE ranvier_reference)
  target_compile_definitions(ranvier_simd_${set} PRIVATE RANVIER_SIMD_LOOPS=${set}_loops)
  target_compile_options(ranvier_simd_${set} PRIVATE -fno-math-errno -fno-trapping-math ${simd_options_${set}})
  if(RANVIER_SANITIZE) # with all checks, its unrolled loops take half a minute to compile
    target_compile_options(ranvier_simd_${set} PRIVATE ${RANVIER_FEWER_CHECKS} -fno-sanitize-address-use-after-scope)
  endif()
  target_sources(ranvier_vector PRIVATE $<TARGET_OBJECTS:ranvier_simd_${set}>)
endforeach()

if(RANVIER_HAS_CUDA)
  add_library(ranvier_nvrtc STATIC targets/cuda/nvrtc.cpp)
  target_link_libraries(ranvier_nvrtc PUBLIC ranvier_step CUDA::nvrtc)

  add_library(ranvier_cuda STATIC targets/cuda/cuda_engine.cpp targets/cuda/device_memory.cpp targets/cuda/gpu.cpp
                                  targets/cuda/traffic.cpp)
  # libcuda first, so that it is what a machine with no GPU is said to lack.
  target_link_libraries(ranvier_cuda PUBLIC CUDA::cuda_driver ranvier_nvrtc)
endif()

if(RANVIER_DEMO_ONLY)
  return()
endif()

file(GLOB c_sources CONFIGURE_DEPENDS targets/c/*.cpp)
add_library(ranvier_c STATIC ${c_sources})
target_link_libraries(ranvier_c PUBLIC ranvier_step PRIVATE Boost::headers)
set(c_helpers platform integers floats blocks rows) # each after those that it uses
list(TRANSFORM c_helpers REPLACE ".+" "targets/c/helpers/\\0.c")
ranvier_embed(ranvier_c c_helpers ${c_helpers})

ranvier_add_module(factory_cpu cpu ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/factories operators/fft.cpp
                   operators/matmul.cpp operators/modules.cpp)
ranvier_keep_kernel_source(factory_cpu operators/primitives.hpp)
set_target_properties(factory_cpu PROPERTIES RANVIER_APART ON) # or Eigen is inlined for each width of vectors
target_include_directories(factory_cpu PRIVATE . ../runtime)
find_path(POCKETFFT_INCLUDE_DIR gemmi/third_party/pocketfft_hdronly.h REQUIRED) # Debian has no package of pocketfft alone
target_include_directories(factory_cpu SYSTEM PRIVATE ${POCKETFFT_INCLUDE_DIR})
target_link_libraries(factory_cpu PRIVATE ranvier_sdk Eigen3::Eigen)
target_compile_definitions(factory_cpu PRIVATE EIGEN_MPL2_ONLY EIGEN_NO_DEBUG)
target_compile_options(factory_cpu PRIVATE ${RANVIER_KERNEL_OPTIONS})
# g++ warns of pocketfft's code for a length of 0, which never runs.
set_source_files_properties(operators/fft.cpp PROPERTIES COMPILE_OPTIONS $<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized>)

if(RANVIER_HAS_CUDA)
  add_library(ranvier_factory_sources STATIC operators/gpu/batches.cpp operators/gpu/sources.cpp)
  target_link_libraries(ranvier_factory_sources PUBLIC ranvier_nvrtc)
  file(GLOB factory_files CONFIGURE_DEPENDS operators/gpu/device/*)
  ranvier_embed(ranvier_factory_sources factory_files ${factory_files} ../runtime/sdk/ranvier/kernel.hpp
                ../runtime/sdk/ranvier/sdk/modes.hpp ../runtime/support/transfer.hpp)
endif()
if(RANVIER_HAS_CUDA AND TARGET CUDA::cufft AND TARGET CUDA::cublas)
  ranvier_add_module(factory_cuda cuda ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/factories operators/gpu/libraries.cpp
                     operators/gpu/processor.cpp operators/gpu/command_graph.cpp operators/gpu/cuda_queue.cpp)
  target_link_libraries(factory_cuda PRIVATE ranvier_factory_sources ranvier_cuda CUDA::cufft CUDA::cublas)
  ranvier_use_installed_cuda(factory_cuda)
endif()
