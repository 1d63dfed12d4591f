# Defines tessera::tessera. Paths are relative to this file, so the SDK can be moved.

if(TARGET tessera::tessera)
  return()
endif()

get_filename_component(_tessera_prefix "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)

add_library(tessera::tessera STATIC IMPORTED)
set_target_properties(tessera::tessera PROPERTIES
  IMPORTED_LOCATION "${_tessera_prefix}/lib/libtessera.a"
  IMPORTED_LINK_INTERFACE_LANGUAGES CXX
  INTERFACE_COMPILE_FEATURES cxx_std_20
  INTERFACE_INCLUDE_DIRECTORIES "${_tessera_prefix}/include"
  # With --gc-sections, a program keeps only the functions that it reaches.
  INTERFACE_LINK_OPTIONS "-pthread;LINKER:--gc-sections")

unset(_tessera_prefix)
