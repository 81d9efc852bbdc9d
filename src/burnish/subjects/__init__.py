"""What is measured: source files, projects, generated programs, and their workloads and tests."""
