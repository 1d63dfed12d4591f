// What a test program has through GoogleTest.

#include <gtest/gtest.h>
