add_library(ranvier_reference STATIC reference/hosted.cpp reference/interpreter.cpp reference/machine.cpp)
target_include_directories(ranvier_reference PUBLIC .)
target_link_libraries(ranvier_reference PUBLIC ranvier_core)
target_compile_options(ranvier_reference PRIVATE $<$<BOOL:${RANVIER_SANITIZE}>:-O2>) # most tests wait for it

add_library(
  ranvier_codegen STATIC
  codegen/bit_columns.cpp codegen/check_printer.cpp codegen/code_cache.cpp codegen/compiled_engine.cpp codegen/definitions.cpp codegen/fabric_plan.cpp
  codegen/fabric_rows.cpp codegen/fixed_weights.cpp codegen/folding.cpp codegen/generator.cpp codegen/plan.cpp
  codegen/guards.cpp codegen/planes.cpp codegen/printer.cpp codegen/safe_steps.cpp codegen/sequence.cpp
  codegen/stage_writer.cpp codegen/tiling.cpp)
target_include_directories(ranvier_codegen PUBLIC .)
target_link_libraries(ranvier_codegen PUBLIC ranvier_support)
ranvier_embed(
  ranvier_codegen device_files
  ../runtime/core/arithmetic.hpp ../runtime/core/kernel.hpp ../runtime/core/philox.hpp
  device/checks.hpp device/collectives.hpp device/cpu.hpp device/cpu_bit_columns.hpp device/cpu_kernel_rows.hpp device/cpu_spikes.hpp device/cuda.cuh
  device/cuda_bit_columns.cuh device/cuda_collectives.cuh device/cuda_spikes.cuh
  device/launch.hpp device/rows.hpp device/scalar.hpp device/stages.hpp device/wide.hpp device/worker.hpp)

add_library(ranvier_cpu STATIC cpu/cpu_engine.cpp cpu/native.cpp)
target_link_libraries(ranvier_cpu PUBLIC ranvier_codegen PRIVATE ${CMAKE_DL_LIBS})

if(RANVIER_HAS_CUDA)
  add_library(ranvier_nvrtc STATIC cuda/nvrtc.cpp)
  target_link_libraries(ranvier_nvrtc PUBLIC ranvier_codegen CUDA::nvrtc)

  add_library(ranvier_cuda STATIC cuda/cuda_engine.cpp cuda/gpu.cpp)
  # libcuda first, so that it is what a machine with no GPU is said to lack.
  target_link_libraries(ranvier_cuda PUBLIC CUDA::cuda_driver ranvier_nvrtc)
endif()

if(RANVIER_DEMO_ONLY)
  return()
endif()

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
