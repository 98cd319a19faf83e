# The profile's keys become PROFILE_* macros, so that the firmware and the compiler cannot disagree.
function(profile_definitions out profile)
  set(file ${PROJECT_SOURCE_DIR}/boards/${profile}.toml)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${file})
  file(STRINGS ${file} keys REGEX "^[a-z_]+ = ")
  list(TRANSFORM keys REPLACE "^([a-z_]+) = ([^ ]+).*" "-DPROFILE_\\1=\\2")
  set(${out} ${keys} PARENT_SCOPE)
endfunction()

# For the tests, which run the same code on the host.
set(engine_sources ../engine/block_engine.cpp ../engine/block_program.cpp ../engine/delivery.cpp)
set(firmware_sources firmware.cpp)
add_library(ranvier_firmware STATIC ${firmware_sources} ${engine_sources})
target_link_libraries(ranvier_firmware PUBLIC ranvier_server ranvier_reference)

# Never built: it tells clang-tidy how to read the ports.
add_library(firmware_ports OBJECT EXCLUDE_FROM_ALL builtins.cpp cortex_m.cpp mps2-an500.cpp stm32f405.cpp)
profile_definitions(definitions mps2-an500)
target_compile_options(firmware_ports PRIVATE ${definitions} -DFOR_QEMU=0)
set_target_properties(firmware_ports PROPERTIES RANVIER_APART ON)
target_link_libraries(firmware_ports PRIVATE ranvier_firmware)

find_program(ARM_CXX arm-none-eabi-g++)
if(NOT ARM_CXX OR RANVIER_SANITIZE OR RANVIER_TSAN OR SKBUILD)
  return()
endif()

# A folder with xxhash.h, and none of the host's other headers.
find_file(XXHASH_HEADER xxhash.h REQUIRED)
configure_file(${XXHASH_HEADER} include/xxhash.h COPYONLY)

set(root ${PROJECT_SOURCE_DIR})
set(arm_flags -std=c++20 -Os -mthumb -fno-exceptions -fno-rtti -fno-threadsafe-statics -ffunction-sections -DNDEBUG
              -fno-tree-loop-distribute-patterns -ffp-contract=off -Wall -Wextra -Wno-missing-field-initializers -Wno-psabi
              $<$<BOOL:${RANVIER_WERROR}>:-Werror> -I${root}/runtime -I${root}/runtime/abi -I${root}/kernels
              -I${root}/boards -isystem ${CMAKE_CURRENT_BINARY_DIR}/include)

# Compiles sources, and appends their objects to a list.
function(arm_objects list prefix flags)
  foreach(source ${ARGN})
    cmake_path(ABSOLUTE_PATH source)
    cmake_path(GET source STEM stem)
    set(object ${prefix}-${stem}.o)
    add_custom_command(OUTPUT ${object} COMMAND ${ARM_CXX} ${arm_flags} ${flags} -MD -MF ${object}.d -c ${source} -o ${object}
                       DEPENDS ${source} DEPFILE ${object}.d COMMAND_EXPAND_LISTS VERBATIM)
    list(APPEND ${list} ${object})
  endforeach()
  set(${list} ${${list}} PARENT_SCOPE)
endfunction()

# A Cortex-M7 runs the M4's instructions, so these are built once.
file(GLOB portable CONFIGURE_DEPENDS ${root}/runtime/core/*.cpp ${root}/boards/server/*.cpp)
arm_objects(common common -mcpu=cortex-m4 ${portable} ${firmware_sources})
arm_objects(common common "-mcpu=cortex-m4;-O2" ${engine_sources})
arm_objects(common common "-mcpu=cortex-m4;-O2;-fno-builtin" builtins.cpp)

# Writes bin/firmware/NAME.elf. Nothing but libgcc is linked, which keeps all of it freestanding.
function(ranvier_add_firmware name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "BOARD;CPU;CODE_ORIGIN;CODE_BYTES;RAM_BYTES" FLAGS)
  profile_definitions(definitions ${arg_BOARD})
  set(objects ${common})
  arm_objects(objects ${name} "-mcpu=${arg_CPU};${definitions};${arg_FLAGS}" cortex_m.cpp ${arg_BOARD}.cpp)
  set(elf ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/firmware/${name}.elf)
  set(script ${CMAKE_CURRENT_SOURCE_DIR}/cortex_m.ld)
  add_custom_command(
    OUTPUT ${elf}
    COMMAND ${ARM_CXX} -mthumb -mcpu=${arg_CPU} -nostdlib -Wl,--gc-sections,--defsym=code_origin=${arg_CODE_ORIGIN}
            -Wl,--defsym=code_bytes=${arg_CODE_BYTES},--defsym=ram_bytes=${arg_RAM_BYTES} -T ${script} ${objects} -lgcc -o ${elf}
    DEPENDS ${objects} ${script} VERBATIM)
  set(firmware_files ${firmware_files} ${elf} PARENT_SCOPE)
endfunction()

file(MAKE_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/firmware)
set(stm32f405 BOARD stm32f405 CPU cortex-m4 CODE_ORIGIN 0x08000000 CODE_BYTES 768K RAM_BYTES 128K)
ranvier_add_firmware(stm32f405 ${stm32f405} FLAGS -DFOR_QEMU=0)
ranvier_add_firmware(stm32f405-qemu ${stm32f405} FLAGS -DFOR_QEMU=1)
ranvier_add_firmware(mps2-an500 BOARD mps2-an500 CPU cortex-m7 CODE_ORIGIN 0 CODE_BYTES 4M RAM_BYTES 4M)
add_custom_target(firmware ALL DEPENDS ${firmware_files})
