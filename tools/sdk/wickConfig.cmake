# find_package(wick) defines wick::wick, the shared library, and wick::static.
if(TARGET wick::wick)
  return()
endif()
get_filename_component(_wick_prefix "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)

add_library(wick::wick SHARED IMPORTED)
set_target_properties(wick::wick PROPERTIES
  IMPORTED_LOCATION "${_wick_prefix}/lib/libwick.so"
  IMPORTED_SONAME libwick.so
  INTERFACE_INCLUDE_DIRECTORIES "${_wick_prefix}/include")

# The C++ library is named, so that a project whose only language is C links too.
add_library(wick::static STATIC IMPORTED)
set_target_properties(wick::static PROPERTIES
  IMPORTED_LOCATION "${_wick_prefix}/lib/libwick.a"
  INTERFACE_INCLUDE_DIRECTORIES "${_wick_prefix}/include"
  INTERFACE_LINK_LIBRARIES "stdc++;m;pthread")

unset(_wick_prefix)
