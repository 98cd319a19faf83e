add_library(
  ranvier_nir SHARED
  comparison.cpp conventions.cpp fractions.cpp matching.cpp
  data_sets.cpp declarations.cpp dynamics.cpp evaluate.cpp events.cpp feeder.cpp float_model.cpp
  graph.cpp hdf5_file.cpp import.cpp layer_fusion.cpp maps.cpp report_json.cpp report_text.cpp scales.cpp schedule.cpp
  shapes.cpp)
target_sources(ranvier_nir PRIVATE lava_blocks.cpp lava_import.cpp lava_network.cpp measures.cpp)
set_target_properties(ranvier_nir PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}
                                             CXX_VISIBILITY_PRESET default)
target_include_directories(ranvier_nir PUBLIC include)
target_link_libraries(ranvier_nir PUBLIC ranvier_runtime PRIVATE nlohmann_json::nlohmann_json)

# Recordings. libzip unpacks .npz files, and a Python script runs the decoders of cameras' files.
find_package(PkgConfig REQUIRED)
pkg_check_modules(libzip REQUIRED IMPORTED_TARGET libzip)
target_sources(ranvier_nir PRIVATE bytes.cpp camera_files.cpp event_arrays.cpp event_fields.cpp event_rows.cpp
                                   event_tables.cpp spike_sets.cpp)
target_link_libraries(ranvier_nir PRIVATE PkgConfig::libzip Boost::headers)
configure_file(camera_reader.py ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/readers/cameras.py COPYONLY)
install(FILES camera_reader.py DESTINATION lib/ranvier/readers RENAME cameras.py)

# Only this module links HDF5, so the command starts without it. CMake's own search for it needs a C compiler.
pkg_search_module(HDF5 IMPORTED_TARGET hdf5-serial hdf5)
if(HDF5_FOUND)
  pkg_check_modules(liblzf REQUIRED IMPORTED_TARGET liblzf)
  ranvier_add_module(reader_hdf5 hdf5 ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/readers hdf5_reader.cpp)
  target_link_libraries(reader_hdf5 PRIVATE PkgConfig::HDF5 PkgConfig::liblzf)
else()
  message(NOTICE "HDF5 was not found: `ranvier import` will not be able to read files")
endif()
