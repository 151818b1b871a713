#pragma once

#include <dlfcn.h>

#define EXPORT __attribute__((visibility("default")))
// The function of that name in Warpgrind's stand-in for the runtime and the driver.
#define STAND_IN(name) ((__typeof__(name) *)dlsym(dlopen("libcudart.so.13", RTLD_LAZY | RTLD_NOLOAD), #name))
