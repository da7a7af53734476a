# Writes OUTPUT, which lists each of the rules with its descriptor and its page of the manual, and sets FILES
# to their sources.
include("${CMAKE_CURRENT_LIST_DIR}/camel_case.cmake")

function(generate_rule_list output files)
  foreach(rule IN LISTS ARGN)
    set(page "${PROJECT_SOURCE_DIR}/docs/rules/${rule}.md")
    if(NOT EXISTS "${page}")
      message(FATAL_ERROR "The rule ${rule} needs its page, docs/rules/${rule}.md")
    endif()
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${page}")
    file(READ "${page}" text)
    camel_case(${rule} name)
    string(APPEND declarations "extern const Rule k${name}Rule;\n")
    string(APPEND entries "{\"${rule}\", R\"page(${text})page\", &k${name}Rule},\n")
    string(REPLACE "-" "_" file "${rule}.cpp")
    list(APPEND sources ${file})
  endforeach()
  file(CONFIGURE OUTPUT "${output}" @ONLY CONTENT
       "@declarations@constexpr auto kListedRules = std::to_array<ListedRule>({\n@entries@});\n")
  set(${files} ${sources} PARENT_SCOPE)
endfunction()
