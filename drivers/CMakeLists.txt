set(RANVIER_DRIVER_FOLDER ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/drivers)

add_library(ranvier_emulator_driver OBJECT adapter.cpp)
target_link_libraries(ranvier_emulator_driver PUBLIC ranvier_step)

ranvier_add_driver(ref SOURCES ref.cpp LIBRARIES ranvier_emulator_driver)
ranvier_add_driver(cpu SOURCES cpu.cpp LIBRARIES ranvier_emulator_driver ranvier_cpu ranvier_vector)

if(RANVIER_HAS_CUDA)
  ranvier_add_driver(cuda SOURCES cuda.cpp LIBRARIES ranvier_emulator_driver ranvier_cuda)
  ranvier_use_installed_cuda(driver_cuda)
endif()

if(RANVIER_HAS_MPI)
  set(mpi_sources all_gather collectives emulator entry exchange ghost_variables job leader metadata_image partition
                  rank_server rows shard_image stepper whole_image word_map world)
  list(TRANSFORM mpi_sources REPLACE ".+" "mpi/\\0.cpp")
  ranvier_add_driver(mpi SOURCES ${mpi_sources} LIBRARIES ranvier_support MPI::MPI_CXX ${CMAKE_DL_LIBS})
  target_include_directories(driver_mpi PRIVATE .)
  target_link_options(driver_mpi PRIVATE LINKER:-z,nodelete) # MPI starts once in a process
endif()

find_package(PkgConfig REQUIRED)
pkg_check_modules(libusb REQUIRED IMPORTED_TARGET libusb-1.0)

add_library(ranvier_remote STATIC remote/attach.cpp remote/backup.cpp remote/batches.cpp remote/channel.cpp remote/client.cpp)
target_include_directories(ranvier_remote PUBLIC .)
target_link_libraries(ranvier_remote PUBLIC ranvier_support)

add_library(ranvier_usb STATIC remote/usb_bus.cpp)
target_link_libraries(ranvier_usb PUBLIC ranvier_remote PkgConfig::libusb)

add_library(ranvier_board_driver OBJECT remote/board_driver.cpp)
target_link_libraries(ranvier_board_driver PUBLIC ranvier_remote)

ranvier_add_driver(usb SOURCES usb.cpp LIBRARIES ranvier_board_driver ranvier_usb)

if(RANVIER_DEMO_ONLY)
  return()
endif()

find_package(OpenSSL 3 REQUIRED)
add_library(ranvier_sockets STATIC remote/socket_owner.cpp remote/sockets.cpp)
target_link_libraries(ranvier_sockets PUBLIC ranvier_remote PRIVATE Boost::headers OpenSSL::SSL)

ranvier_add_driver(tcp SOURCES tcp.cpp LIBRARIES ranvier_board_driver ranvier_sockets)
ranvier_add_driver(serial SOURCES baud_rate.cpp serial.cpp LIBRARIES ranvier_board_driver Boost::headers)
set_target_properties(driver_serial PROPERTIES RANVIER_APART ON) # their two terminal headers clash
