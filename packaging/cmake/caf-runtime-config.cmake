# Defines the targets caf-runtime::shared and caf-runtime::static, with the flags that `caf` would add.

if(CMAKE_VERSION VERSION_LESS 3.15)
  set(_caf_problem "caf-runtime needs CMake 3.15 or later.")
elseif(CMAKE_Fortran_COMPILER_LOADED AND
       (NOT CMAKE_Fortran_COMPILER_ID STREQUAL "GNU" OR CMAKE_Fortran_COMPILER_VERSION VERSION_LESS 11))
  set(_caf_problem
    "caf-runtime needs gfortran 11 or later, not ${CMAKE_Fortran_COMPILER_ID} ${CMAKE_Fortran_COMPILER_VERSION}.")
endif()
if(DEFINED _caf_problem)
  set(${CMAKE_FIND_PACKAGE_NAME}_FOUND FALSE)
  set(${CMAKE_FIND_PACKAGE_NAME}_NOT_FOUND_MESSAGE "${_caf_problem}")
  unset(_caf_problem)
  return()
endif()

function(_caf_runtime_define_targets)
  # This file may be reached through a link, such as /lib for /usr/lib.
  get_filename_component(here "${CMAKE_CURRENT_LIST_DIR}" REALPATH)
  get_filename_component(prefix "${here}/../../.." ABSOLUTE)

  set(link_options "")
  if(CMAKE_Fortran_COMPILER_LOADED)
    string(REGEX MATCH "^[0-9]+" major "${CMAKE_Fortran_COMPILER_VERSION}")
    list(APPEND link_options "LINKER:--defsym=caf_gfortran_major=${major}")
    # A sanitizer must see every call of memcpy, whether the project's flags ask for it or a target's.
    string(TOUPPER "${CMAKE_BUILD_TYPE}" type)
    if(major GREATER_EQUAL 15 AND NOT "${CMAKE_Fortran_FLAGS} ${CMAKE_Fortran_FLAGS_${type}}" MATCHES "-fsanitize=")
      set(sanitizers "$<FILTER:$<TARGET_PROPERTY:COMPILE_OPTIONS>,INCLUDE,-fsanitize=>")
      list(APPEND link_options "$<$<NOT:$<BOOL:${sanitizers}>>:LINKER:--wrap=memcpy>")
    endif()
  endif()

  add_library(caf-runtime::shared SHARED IMPORTED)
  set_target_properties(caf-runtime::shared PROPERTIES
    IMPORTED_LOCATION "${prefix}/lib/libcaf_runtime.so.1" IMPORTED_SONAME libcaf_runtime.so.1)
  add_library(caf-runtime::static STATIC IMPORTED)
  set_target_properties(caf-runtime::static PROPERTIES
    IMPORTED_LOCATION "${prefix}/lib/libcaf_runtime.a" INTERFACE_LINK_LIBRARIES "pthread;dl;rt")
  set(compile_options -fcoarray=lib -g -fno-backtrace -fno-crossjumping -fno-tree-tail-merge)
  set_target_properties(caf-runtime::shared caf-runtime::static PROPERTIES
    INTERFACE_COMPILE_OPTIONS "$<$<COMPILE_LANGUAGE:Fortran>:${compile_options}>"
    INTERFACE_INCLUDE_DIRECTORIES "${prefix}/include/caf-fortran;${prefix}/include"
    INTERFACE_LINK_OPTIONS "${link_options}"
    # gfortran does not look for modules in the folders of -isystem.
    IMPORTED_NO_SYSTEM TRUE)
endfunction()

if(NOT TARGET caf-runtime::shared)
  _caf_runtime_define_targets()
endif()
