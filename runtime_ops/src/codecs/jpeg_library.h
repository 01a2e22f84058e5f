// libjpeg-turbo's headers, in the one order that compiles.
#pragma once

#include <cstdio>
// It needs FILE and size_t.
#include <jpeglib.h>
// It depends on the configuration that jpeglib.h brings in.
#include <jerror.h>
