#include "files.hpp"

FXBENCH_FILES()
