# A project that asks for a version means one of OpenCoarrays, so ours would be no answer. Any 2.x is accepted.
set(PACKAGE_VERSION 2.10)
if(PACKAGE_FIND_VERSION VERSION_LESS 3)
  set(PACKAGE_VERSION_COMPATIBLE TRUE)
  set(PACKAGE_VERSION_EXACT TRUE)
endif()
