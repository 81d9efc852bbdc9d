"""Makes C and C++ programs and their test suites faster, and proves it."""
