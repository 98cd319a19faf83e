add_compile_options(${RANVIER_FEWER_CHECKS})

find_package(PkgConfig REQUIRED)
pkg_check_modules(microhttpd REQUIRED IMPORTED_TARGET libmicrohttpd>=0.9.71)
add_library(ranvier_inspector STATIC inspector/sampler.cpp inspector/http.cpp inspector/inspector.cpp
                                     inspector/messages.cpp inspector/server.cpp inspector/summaries.cpp inspector/view.cpp
                                     inspector/curves.cpp inspector/fan_out.cpp inspector/subject.cpp)
target_include_directories(ranvier_inspector PUBLIC .)
target_link_libraries(ranvier_inspector PUBLIC ranvier_runtime PRIVATE PkgConfig::microhttpd nlohmann_json::nlohmann_json)
file(GLOB page CONFIGURE_DEPENDS inspector/page/*)
ranvier_embed(ranvier_inspector page ${page})

add_library(ranvier_plot STATIC plot/figures.cpp plot/map_text.cpp plot/picture.cpp plot/probe_files.cpp
                                plot/confusion.cpp plot/record_file.cpp plot/records.cpp)
target_include_directories(ranvier_plot PUBLIC .)
target_link_libraries(ranvier_plot PUBLIC ranvier_runtime PRIVATE nlohmann_json::nlohmann_json)

add_library(ranvier_explain STATIC explain/cores_report.cpp explain/explain.cpp explain/report.cpp)
target_include_directories(ranvier_explain PUBLIC .)
target_link_libraries(ranvier_explain PUBLIC ranvier_runtime PRIVATE ranvier_step ulx3s_engine nlohmann_json::nlohmann_json)

add_library(ranvier_export STATIC export/export.cpp export/replay.cpp)
target_include_directories(ranvier_export PUBLIC .)
target_link_libraries(ranvier_export PUBLIC ranvier_runtime ranvier_c)

add_executable(
  ranvier
  authoring/checks.cpp authoring/listing.cpp authoring/observed_machine.cpp authoring/trial.cpp
  bench/check.cpp bench/drawn_parts.cpp bench/report.cpp bench/stages.cpp bench/stimuli.cpp bench/subject.cpp bench/timing.cpp bench/workloads.cpp
  cli/bench.cpp cli/board.cpp cli/compile.cpp cli/copies.cpp cli/launch.cpp cli/listings.cpp cli/main.cpp cli/map.cpp
  cli/microcode.cpp cli/nir_commands.cpp cli/plot.cpp cli/plugin_check.cpp cli/plugin_new.cpp cli/run.cpp cli/state.cpp
  conformance/cases.cpp conformance/contract.cpp conformance/image_writer.cpp conformance/lockstep.cpp
  conformance/opcode_image.cpp conformance/refusals.cpp conformance/rules.cpp conformance/subject.cpp cli/driver_check.cpp
  cli/drive.cpp cli/input_plan.cpp cli/python_plugins.cpp cli/recorded_input.cpp cli/saving.cpp
  cli/evaluation.cpp cli/explain.cpp cli/export.cpp cli/tables.cpp cli/upgrade.cpp terminal/terminal.cpp)
ranvier_merge_folders(ranvier helpers authoring bench terminal)
target_include_directories(ranvier PRIVATE .)
target_compile_definitions(ranvier PRIVATE RANVIER_VERSION="${PROJECT_VERSION}")
target_link_libraries(ranvier PRIVATE ranvier_explain ranvier_export ranvier_inspector ranvier_nir ranvier_plot ranvier_reference
                                      CLI11::CLI11 nlohmann_json::nlohmann_json)
file(GLOB workloads CONFIGURE_DEPENDS ../examples/benchmarks/*.toml)
ranvier_embed(ranvier benchmarks ${workloads})
ranvier_add_plugin(benchmark_models ../examples/benchmarks/models.cpp FOLDER ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/benchmarks)
file(GLOB trial_networks CONFIGURE_DEPENDS conformance/networks/*.toml)
ranvier_embed(ranvier trial_networks ${trial_networks})
file(GLOB templates CONFIGURE_DEPENDS authoring/templates/*)
ranvier_embed(ranvier templates ${templates})

# Never built: it tells clang-tidy how to read the templates.
list(FILTER templates INCLUDE REGEX "[.]cpp$")
add_library(plugin_templates OBJECT EXCLUDE_FROM_ALL ${templates})
set_target_properties(plugin_templates PROPERTIES RANVIER_APART ON)
target_link_libraries(plugin_templates PRIVATE Ranvier::sdk ranvier_runtime)

add_subdirectory(nir)
if(SKBUILD)
  add_subdirectory(python)
endif()
