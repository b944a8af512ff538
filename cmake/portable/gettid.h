// glibc has gettid only from version 2.30. The portable build includes this file in every source.

#ifndef WARPLINE_CMAKE_PORTABLE_GETTID_H_
#define WARPLINE_CMAKE_PORTABLE_GETTID_H_

#include <sys/syscall.h>
#include <unistd.h>

inline pid_t gettid() { return static_cast<pid_t>(syscall(SYS_gettid)); }

#endif  // WARPLINE_CMAKE_PORTABLE_GETTID_H_
