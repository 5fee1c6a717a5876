// The C headers, with what they declare made visible outside the library. Include this ahead of them.
#pragma once

#pragma GCC visibility push(default)
#include <mrc.h>
#include <mrc_ctl.h>
#pragma GCC visibility pop
