#pragma once

#include "cub/cub_double.h"
