# Unity builds: compiles a target's sources of one folder together. Most of the time of a build or of clang-tidy goes
# on the same headers and templates in each file, so this is several times quicker. The files' private names must differ.

# Puts several folders of a target into one unit. They then instantiate and optimise the templates that they have in
# common only once, which saves about a fifth of their time.
function(ranvier_merge_folders target unit)
  foreach(folder ${ARGN})
    set_target_properties(${target} PROPERTIES RANVIER_UNIT_OF_${folder} ${unit})
  endforeach()
endfunction()

function(ranvier_unify_targets)
  foreach(target ${ARGN})
    get_target_property(directory ${target} SOURCE_DIR)
    get_target_property(sources ${target} SOURCES)
    list(FILTER sources INCLUDE REGEX "[.]cpp$")
    list(LENGTH sources count)
    if(count LESS 2)
      continue()
    endif()
    set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP UNITY_BUILD_CODE_BEFORE_INCLUDE
                                               "// NOLINTNEXTLINE(bugprone-suspicious-include)")
    # g++ takes the files for headers, in which it objects to members of private types.
    target_compile_options(${target} PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
    foreach(source ${sources})
      cmake_path(ABSOLUTE_PATH source BASE_DIRECTORY ${directory})
      cmake_path(GET source PARENT_PATH folder)
      cmake_path(GET folder FILENAME group)
      get_target_property(merged ${target} RANVIER_UNIT_OF_${group})
      if(merged)
        set(group ${merged})
      endif()
      get_property(has_group SOURCE ${source} TARGET_DIRECTORY ${target} PROPERTY UNITY_GROUP SET)
      if(NOT has_group)
        set_property(SOURCE ${source} TARGET_DIRECTORY ${target} PROPERTY UNITY_GROUP ${group})
      endif()
    endforeach()
  endforeach()
endfunction()
