add_library(ranvier_inspector STATIC inspector/camera.cpp inspector/http.cpp inspector/inspector.cpp
                                     inspector/messages.cpp inspector/site.cpp inspector/summaries.cpp inspector/view.cpp)
target_include_directories(ranvier_inspector PUBLIC .)
target_link_libraries(ranvier_inspector PUBLIC ranvier_runtime PRIVATE Boost::headers nlohmann_json::nlohmann_json)
file(GLOB page CONFIGURE_DEPENDS inspector/page/*)
ranvier_embed(ranvier_inspector page ${page})

add_executable(ranvier bench/check.cpp bench/report.cpp bench/stimuli.cpp bench/timing.cpp bench/workloads.cpp
                       cli/bench.cpp cli/board.cpp cli/compile.cpp cli/listings.cpp cli/main.cpp cli/map.cpp
                       cli/probe_files.cpp cli/run.cpp cli/state.cpp cli/tables.cpp
                       cli/plot.cpp plot/figures.cpp plot/picture.cpp plot/records.cpp
                       cli/terminal.cpp)
target_include_directories(ranvier PRIVATE .)
set_source_files_properties(cli/main.cpp PROPERTIES COMPILE_DEFINITIONS RANVIER_VERSION="${PROJECT_VERSION}")
target_link_libraries(ranvier PRIVATE ranvier_inspector CLI11::CLI11 nlohmann_json::nlohmann_json)
file(GLOB workloads CONFIGURE_DEPENDS ../examples/benchmarks/*.toml)
ranvier_embed(ranvier benchmarks ${workloads})

add_subdirectory(nir)
