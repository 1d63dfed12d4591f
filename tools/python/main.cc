#include "tessera/tools/python/module.h"

NB_MODULE(_core, module) { tessera::internal::python::define_module(module); }
