# Gives caf-runtime's targets the names that projects written for OpenCoarrays use.

include("${CMAKE_CURRENT_LIST_DIR}/../caf-runtime/caf-runtime-config.cmake")

if(TARGET caf-runtime::shared AND NOT TARGET OpenCoarrays::caf_mpi)
  add_library(OpenCoarrays::caf_mpi INTERFACE IMPORTED)
  set_target_properties(OpenCoarrays::caf_mpi PROPERTIES INTERFACE_LINK_LIBRARIES caf-runtime::shared)
  add_library(OpenCoarrays::caf_mpi_static INTERFACE IMPORTED)
  set_target_properties(OpenCoarrays::caf_mpi_static PROPERTIES INTERFACE_LINK_LIBRARIES caf-runtime::static)
endif()
